// From the JSON of a result or an event to its type, whose names are in camel case.

import * as errors from "./errors.js";
import { SHAPES, type Shape } from "./shapes.js";
import type { Message, Part } from "./values.js";

type Json = Record<string, unknown>;

export const camel = (name: string) => name.replace(/_(.)/g, (_, letter) => letter.toUpperCase());

export function decode(shape: Shape, value: unknown): unknown {
  if (shape === null || typeof value !== "object" || value === null) return value ?? undefined;
  if (shape === "vectors") return (value as number[][]).map((vector) => Float32Array.from(vector));
  if (Array.isArray(value)) return value.map((item) => decode(shape, item));
  const object = value as Json;
  if (typeof shape === "object") {
    return Object.fromEntries(
      Object.entries(object).map(([key, it]) => [key, decode(shape.values, it)]),
    );
  }
  if (shape === "LariatError") return errorOf(object);
  if (shape === "Audio") return { samples: floats(object.samples), sampleRate: object.sample_rate };
  if (shape === "Message") return message(object);
  const given = Object.entries(object).filter(([, it]) => it !== null);
  return Object.fromEntries(
    given.map(([key, it]) => [camel(key), decode(SHAPES[shape]?.[key] ?? null, it)]),
  );
}

function floats(samples: unknown): Float32Array {
  return samples instanceof Float32Array ? samples : Float32Array.from(samples as number[]);
}

function message({ content, reasoning, tool_calls = [], ...rest }: Json): Message {
  const parts = (content as Record<string, string | Json>[]).map((part): Part => {
    const { text, image, audio } = part;
    if (typeof text === "string") return text;
    const { File, Bytes, Pcm } = (image ?? audio) as Json;
    const source = File ?? (Bytes ? Uint8Array.from(Bytes as number[]) : decode("Audio", Pcm));
    return (image ? { image: source } : { audio: source }) as Part;
  });
  const [first] = parts;
  return {
    ...(decode("", rest) as Message),
    content: parts.length === 1 && typeof first === "string" ? first : parts,
    ...(reasoning ? { reasoning: reasoning as string } : {}),
    ...((tool_calls as unknown[]).length ? { toolCalls: tool_calls as Message["toolCalls"] } : {}),
  };
}

export function errorOf(
  { kind, message, ...fields }: Json,
  options?: ErrorOptions,
): errors.LariatError {
  const classes: Record<string, typeof errors.LariatError> = { ...errors };
  const error = new (classes[`${kind}Error`] ?? errors.LariatError)(message as string, options);
  return Object.assign(error, decode("", fields));
}

export function invalid(field: string, reason: string): errors.LariatError {
  return errorOf({ kind: "InvalidInput", message: `invalid ${field}: ${reason}`, field, reason });
}

export function unsupported(feature: string, reason: string, options?: ErrorOptions) {
  const message = `${feature} is not supported: ${reason}`;
  return errorOf({ kind: "Unsupported", message, feature, reason }, options);
}

/** The value of a `done` event. It throws that of a `failed` one. */
export function resultOf(json: string): unknown {
  const { done, failed } = JSON.parse(json);
  if (failed) throw errorOf(failed);
  return done;
}

/** Calls the native module, whose errors have a `failed` event as their message. */
export function natively<T>(call: () => T): T {
  try {
    return call();
  } catch (error) {
    const isFailure = error instanceof Error && error.message.startsWith('{"failed":');
    throw isFailure ? errorOf(JSON.parse(error.message).failed) : error;
  }
}
