// Written by `scripts/bindings generate` from lariat.schema.json. Do not edit.

/** The base of all of Lariat's errors. */
export class LariatError extends Error {
  override name = "LariatError";
}

/** The caller's input is wrong. */
export class InvalidInputError extends LariatError {
  override name = "InvalidInputError";
  /** The option or field at fault, such as `temperature` or `messages[2].role`. */
  declare readonly field: string;
  /** What is wrong with it. */
  declare readonly reason: string;
}

/** This model, runtime or build cannot do what was asked. */
export class UnsupportedError extends LariatError {
  override name = "UnsupportedError";
  /** What was asked for. */
  declare readonly feature: string;
  /** Why it cannot be done. */
  declare readonly reason: string;
}

/** The input leaves no room for output in the context. */
export class ContextExceededError extends LariatError {
  override name = "ContextExceededError";
  /** Tokens in the input. */
  declare readonly tokens: number;
  /** Tokens that the context holds. */
  declare readonly context: number;
}

/** The model is missing, damaged or could not be loaded. */
export class ModelError extends LariatError {
  override name = "ModelError";
}

/** A download failed, or its result could not be stored. */
export class DownloadError extends LariatError {
  override name = "DownloadError";
}

/** The runtime failed on this request. The engine is still usable. */
export class InferenceError extends LariatError {
  override name = "InferenceError";
}

/** A limit cut short a result that is only right when whole. */
export class TruncatedError extends LariatError {
  override name = "TruncatedError";
  /** The limit that was reached. */
  declare readonly reason: string;
  /** The text made before that. */
  declare readonly partial: string;
}

/** The queue is full. Try again later. */
export class BusyError extends LariatError {
  override name = "BusyError";
  /** How many requests may be pending. */
  declare readonly limit: number;
}

/** The task was cancelled, and its native work has stopped. */
export class CancelledError extends LariatError {
  override name = "CancelledError";
}

/** A deadline passed, or native code stopped making progress. */
export class TimedOutError extends LariatError {
  override name = "TimedOutError";
  /** What was being waited for. */
  declare readonly reason: string;
}

/** The engine is closed. */
export class ClosedError extends LariatError {
  override name = "ClosedError";
}

/** The worker died. The next request starts a new one. */
export class WorkerLostError extends LariatError {
  override name = "WorkerLostError";
  /** How it ended. */
  declare readonly reason: string;
  /** The signal that ended a worker process. */
  declare readonly signal?: number;
  /** The last lines that a worker process printed. */
  declare readonly logTail: string;
}

/** There is no proof that native code let go of the model. This engine stays unusable. */
export class CleanupUnverifiedError extends LariatError {
  override name = "CleanupUnverifiedError";
  /** What did not stop. */
  declare readonly reason: string;
}

/** The model would not fit in memory, so it was not loaded. */
export class OutOfMemoryError extends LariatError {
  override name = "OutOfMemoryError";
  /** The bytes of its weights, cache and buffers. */
  declare readonly needed: number;
  /** The bytes that the process could still take. */
  declare readonly free: number;
  /** The machine's bytes, or the limit that is set for the process. */
  declare readonly total: number;
}
