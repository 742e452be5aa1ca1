// Gives each model's source the form that a Worker can open.

import { FILES_FOLDER, type Files } from "../messages.js";
import { invalid } from "../results.js";
import type { ModelSource } from "../values.js";

/** What `models.list` calls the import of a folder, and an entry that has lost its record. */
const LISTED_PATH = /^\/(\.files|.*\/v1\/(urls|imports))\/[0-9a-f-]+$/;

const byEngine = new Map<number, Files>();
let lastFile = 0;

/** Fires `change` when a file comes or goes. */
export const fileChanges = new EventTarget();

export function allFiles(): Files {
  return new Map([...byEngine.values()].flatMap((files) => [...files]));
}

/** Text with no scheme is a URL, relative to the page. Several files make a folder. */
export function locate(source: ModelSource, engine?: number): string {
  if (typeof source === "string") {
    const isAsGiven = /^\s*$|^[a-z][a-z0-9+.-]*:/i.test(source) || LISTED_PATH.test(source);
    const page = (globalThis as { document?: { baseURI: string } }).document;
    return isAsGiven ? source : new URL(source, page?.baseURI ?? location.href).href;
  }
  const given = source instanceof Blob ? [source] : Array.from(source ?? []);
  if (engine === undefined || !given.length || !given.every((file) => file instanceof File)) {
    throw invalid("source", "give a URL or an hf:// name, or to an engine a File or several");
  }
  lastFile += 1;
  const folder = `${FILES_FOLDER}/${given.length > 1 ? fingerprint(given) : lastFile}`;
  const files = byEngine.get(engine) ?? new Map<string, File>();
  const paths = given.map((file) => {
    const path = `${folder}/${nameOf(file)}`;
    files.set(path, file);
    return path;
  });
  byEngine.set(engine, files);
  fileChanges.dispatchEvent(new Event("change"));
  return given.length > 1 ? folder : (paths[0] as string);
}

export function releaseFiles(engine: number): void {
  if (byEngine.delete(engine)) fileChanges.dispatchEvent(new Event("change"));
}

/** A file of a folder that was picked keeps its place within that. */
function nameOf(file: File): string {
  const { webkitRelativePath = "" } = file as { webkitRelativePath?: string };
  return webkitRelativePath.replace(/^[^/]*\//, "") || file.name;
}

/** The same folder gets the same name after a reload, so its import is found again. */
function fingerprint(files: File[]): string {
  const stamps = files.map((file) => [nameOf(file), file.size, file.lastModified].join());
  let hash = 0xcbf29ce484222325n;
  for (const byte of new TextEncoder().encode(stamps.sort().join())) {
    hash = BigInt.asUintN(64, (hash ^ BigInt(byte)) * 0x100000001b3n);
  }
  return hash.toString(16);
}
