// The page's `File` objects, as a folder that can only be read.

import { FILES_FOLDER, type Files } from "../messages.js";

let given: Files = new Map();

export function setFiles(files: Files): void {
  given = files;
}

export const isGiven = (path: string) => `${path}/`.startsWith(`${FILES_FOLDER}/`);

export const givenFile = (path: string) => given.get(path);

/** The names in a folder, and whether each is a folder. */
export function givenEntries(folder: string): [string, boolean][] {
  const inside = [...given.keys()].filter((path) => path.startsWith(`${folder}/`));
  const steps = inside.map((path) => path.slice(folder.length + 1).split("/"));
  return [...new Map(steps.map(([name = "", ...rest]) => [name, rest.length > 0]))];
}
