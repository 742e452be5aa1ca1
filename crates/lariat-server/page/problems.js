// Turns what went wrong into plain words.

/** @import { Notice, Problem } from "./state.js" */

/** @type {Record<string, string>} By the API's `code`, or the name of a browser's error. */
const PLAIN_WORDS = {
  context_length_exceeded: "That is too long for this model.",
  invalid_api_key: "This server needs its API key.",
  model_failed: "The model could not be loaded. Check its file, and try again.",
  model_not_found: "The server no longer offers this model.",
  out_of_memory: "The model does not fit in the server's memory.",
  queue_full: "The server is busy.",
  shutting_down: "The server is shutting down.",
  timed_out: "The server took too long.",
  worker_lost: "The model stopped unexpectedly. The next try starts it again.",
  NotAllowedError: "Allow this page to use the microphone, and try again.",
  NotFoundError: "No microphone was found.",
  NotReadableError: "The microphone cannot be used. Another program may have it.",
};

export class ServerError extends Error {
  /** @param {{ message: string, code?: string }} error */
  constructor({ message, code = "" }) {
    super(message);
    this.name = code;
  }
}

/**
 * @param {unknown} error
 * @returns {Problem}
 */
export function explain(error) {
  const { name, message } = error instanceof Error ? error : new Error(String(error));
  const text = PLAIN_WORDS[name];
  if (text) return { text, cause: message };
  return { text: error instanceof ServerError ? `The server says: ${message}` : message };
}

/**
 * @param {unknown} error
 * @param {() => void} [retry]
 * @returns {Notice}
 */
export const failure = (error, retry) => ({ ...explain(error), isError: true, retry });
