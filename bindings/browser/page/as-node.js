// As much of Node as tests/programs/scenarios.mjs uses, so that it runs here unchanged.

import { hub, workers } from "./helpers.js";

const PICTURE = "/fixtures/images/hotel.png";
const picture = new Uint8Array(await (await fetch(PICTURE)).arrayBuffer());
picture.equals = (other) => other instanceof Uint8Array && other.join() === picture.join();

export const readFileSync = (path) => (path === PICTURE ? picture : fail(`${path} is not here`));

function fail(message) {
  throw new Error(`an assertion failed: ${JSON.stringify(message)}`);
}

export default {
  fail,
  equal: (value, wanted) => value === wanted || fail([value, wanted]),
  match: (text, pattern) => pattern.test(text) || fail(text),
};

export async function act(name) {
  globalThis.process = {
    argv: ["node", "scenarios.mjs", name, `${hub}/models`, `/${name}`],
    env: { FIXTURES: "/fixtures", MODELS: `${hub}/models` },
    kill: (id) => workers.get(`lariat-model-${id}`).terminate(),
  };
  await (await navigator.storage.getDirectory()).getDirectoryHandle(name, { create: true });
  let printed;
  console.log = (line) => {
    printed = line;
  };
  await import("/programs/scenarios.mjs");
  return JSON.parse(printed);
}
