// From JavaScript's values to the JSON and the buffers of a request.

import { type Handle, platform } from "./platform.js";
import { invalid } from "./results.js";
import { SAMPLING, SHAPES, type Shape } from "./shapes.js";
import { describe, type Tool } from "./tools.js";
import type { AudioSource, Message, Messages, ModelSource, Part, Samples } from "./values.js";

/** JSON has no infinity, but this is one as a 32-bit float. */
const BANNED = -1e39;

const snake = (name: string) => name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);

/** A name that is not known is passed on, so that it is refused. */
export function encode(shape: Shape, value: unknown): unknown {
  if (typeof shape !== "string" || typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map((item) => encode(shape, item));
  if (shape === "Tool") return describe(value as Tool);
  const fields: Record<string, unknown> = {};
  const sampling: Record<string, unknown> = {};
  for (const [key, it] of Object.entries(value).filter(([, it]) => it !== undefined)) {
    const name = snake(key);
    const isSampling = SAMPLING.has(name) && (shape === "TextOptions" || shape === "SpeechOptions");
    (isSampling ? sampling : fields)[name] = encode(SHAPES[shape]?.[name] ?? null, it);
  }
  return Object.keys(sampling).length ? { ...fields, sampling } : fields;
}

/** `JSON.stringify` would write NaN as null, which counts as no value at all. */
export function stringify(fields: object): string {
  return JSON.stringify(fields, (key, value) => {
    if (value === Number.NEGATIVE_INFINITY) return BANNED;
    if (typeof value === "number" && !Number.isFinite(value))
      throw invalid(key, "it is not a finite number");
    return value;
  });
}

export function modelConfig(source: ModelSource, options: object, engine?: Handle): unknown {
  const { projector } = options as { projector?: ModelSource };
  return encode("ModelConfig", {
    ...options,
    source: platform.locate(source, engine),
    projector: projector && platform.locate(projector, engine),
  });
}

export function historyRequest(messages: readonly Message[]): [string, Uint8Array[]] {
  const buffers = new Buffers();
  return [stringify({ messages: buffers.messages(messages) }), buffers.all];
}

export class Buffers {
  readonly all: Uint8Array[] = [];

  samples(given: Samples): number {
    const floats =
      given instanceof Int16Array ? Float32Array.from(given, (it) => it / 32_768) : given;
    if (!(floats instanceof Float32Array))
      throw invalid("samples", "give a Float32Array or an Int16Array");
    return this.all.push(new Uint8Array(floats.buffer, floats.byteOffset, floats.byteLength)) - 1;
  }

  media(source: AudioSource | undefined): object | undefined {
    if (source === undefined) return undefined;
    if (typeof source === "string") return { path: source };
    if (source instanceof Uint8Array) return { buffer: this.all.push(source) - 1 };
    return { buffer: this.samples(source.samples), sample_rate: source.sampleRate };
  }

  messages(given: Messages): unknown[] {
    if (typeof given === "string") return [{ role: "user", content: given }];
    return ([given].flat() as Message[]).map(({ content, ...rest }) => ({
      ...(encode("", rest) as object),
      content: Array.isArray(content) ? content.map((part) => this.#part(part)) : content,
    }));
  }

  #part(part: Part): unknown {
    if (typeof part === "string") return { text: part };
    if ("image" in part) return { ...part, image: this.media(part.image) };
    return { ...part, audio: this.media(part.audio) };
  }
}
