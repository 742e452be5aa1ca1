// The values that hold media, and the options that have several forms.

import type { Role, ToolCall } from "./types.js";

/**
 * A path, a URL or an `hf://` name. A browser has no paths, and takes a `File` instead, or the files
 * of a folder.
 */
export type ModelSource = string | File | ArrayLike<File>;

/** Mono sound, with full scale at -1 and 1. */
export interface Audio {
  samples: Float32Array;
  sampleRate: number;
}

/** Mono samples: floats with full scale at -1 and 1, or 16-bit integers. */
export type Samples = Float32Array | Int16Array;
/** The path of a file, or the content of one. */
export type ImageSource = string | Uint8Array;
/** The path of a file, the content of one, or samples. */
export type AudioSource = string | Uint8Array | { samples: Samples; sampleRate: number };
export type Part = string | { image: ImageSource } | { audio: AudioSource };

/** One message of a conversation. */
export interface Message {
  role: Role;
  content: string | Part[];
  reasoning?: string | undefined;
  toolCalls?: ToolCall[] | undefined;
  toolCallId?: string | undefined;
}

/** A string is a message of the user's. */
export type Messages = string | Message | readonly Message[];
export type Format = "json" | { jsonSchema: unknown } | { regex: string } | { gbnf: string };
export type ToolChoice = "auto" | "none" | "required" | { named: string };

/** One question of `Engine.decide`. */
export interface Question {
  type: "choice" | "score" | "noul";
  instructions: unknown;
  criteria?: unknown;
}
