// The models on this machine, and the other work that needs no engine.

import { platform } from "./platform.js";
import { encode, modelConfig, stringify } from "./request.js";
import { decode } from "./results.js";
import type { Shape } from "./shapes.js";
import { Task, type TaskOptions } from "./task.js";
import type * as t from "./types.js";

type Stored = TaskOptions & { storage?: t.Storage | undefined };

function start<T>(
  method: string,
  result: Shape,
  options: Stored,
  fields: (rest: object) => object,
): Task<T> {
  const { signal, timeoutSeconds: timeout, storage, ...rest } = options;
  const request = () =>
    stringify({ ...fields(rest), timeout, storage: encode("Storage", storage) });
  const convert = (value: unknown) => decode(result, value) as T;
  return new Task({ start: () => platform.manage(method, request()), convert, signal });
}

const model = (source: string) => (rest: object) => ({ model: modelConfig(source, rest) });

export const models = {
  /** Downloads and imports a model, or updates it. Ends with its files. */
  pull(source: string, options: t.ModelConfig & Stored = {}): Task<string[]> {
    return start("pull", null, options, model(source));
  },

  /** Describes a model without loading it. */
  inspect(source: string, options: t.ModelConfig & Stored = {}): Task<t.Description> {
    return start("inspect", "Description", options, model(source));
  },

  /** The models in the cache. */
  list(options: Stored = {}): Task<t.CachedModel[]> {
    return start("list", "CachedModel", options, (rest) => rest);
  },

  /** Deletes a model from the cache. Ends with the bytes freed. */
  remove(source: string, options: Stored = {}): Task<number> {
    return start("remove", null, options, (rest) => ({ ...rest, source: platform.locate(source) }));
  },

  /** Installs a runtime that is not built in, which is `litert_lm`. Ends with its library. */
  installRuntime(
    runtime: t.Runtime,
    options: Stored & { wheel?: string | undefined } = {},
  ): Task<string> {
    return start("install_runtime", null, options, (rest) => ({ ...rest, runtime }));
  },
};

/** What this build can use on this machine. */
export function systemInfo(options: Stored = {}): Task<t.SystemInfo> {
  return start("system_info", "SystemInfo", options, (rest) => rest);
}

/** The text of a subtitle file. */
export function subtitles(
  transcript: t.Transcript,
  format: t.SubtitleFormat = "srt",
  options: t.SubtitleOptions = {},
): Task<string> {
  const fields = () => ({
    transcript: encode("Transcript", transcript),
    format,
    options: encode("", options),
  });
  return start("subtitles", null, {}, fields);
}
