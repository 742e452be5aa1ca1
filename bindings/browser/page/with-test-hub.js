// The package, with the tests' server as its hub, and with a folder of fixtures given as files.

import { Engine as Real } from "/lariat/dist/browser/index.js";
import { fileAt, hub } from "./helpers.js";

export * from "/lariat/dist/browser/index.js";

const FOLDER = "/fixtures/encoders/laya";
const files = [];
for (const name of await (await fetch(FOLDER)).json()) {
  files.push(await fileAt(`${FOLDER}/${name}`, name));
}

export class Engine extends Real {
  static async load(source, options = {}) {
    const engine = await Real.load(source, {
      ...options,
      storage: { endpoint: hub, ...options.storage },
    });
    return Object.setPrototypeOf(engine, Engine.prototype);
  }

  setModel(source, options) {
    return super.setModel(source === FOLDER ? files : source, options);
  }
}
