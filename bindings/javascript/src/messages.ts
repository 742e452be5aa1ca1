// What the page and its Workers post to each other, besides the bytes of frames.

/** The first message to a Worker. */
export interface Launch {
  module: WebAssembly.Module;
  /** The URL of emscripten's script for it. */
  script: string;
  voiceDetector: string;
  args: string[];
  /** Its descriptors 0 to 2. */
  port: MessagePort;
  /** It holds this Web Lock for life, so that its end shows however that comes. */
  lock: string;
  files: Files;
}

/** The `File` objects that engines were given, by the paths that they have in a Worker. */
export type Files = Map<string, File>;

export type ToWorker =
  { launch: Launch } | { files: Files } | { ended: { id: number; reason: string } };

export type ToPage =
  | { holdsLock: true }
  | { start: { id: number; provider: string; port: MessagePort } }
  | { terminate: number };

/** What a Worker writes to its port. */
export type Output = Uint8Array | { log: Uint8Array } | { failed: string };

export const FILES_FOLDER = "/.files";
