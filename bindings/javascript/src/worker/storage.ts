// The origin's private file system, by paths.
//
// Only one Worker of all tabs can have a file open for writing. So each holds it just while it
// writes, and the others wait their turn. A file is read through a snapshot, which needs no turn.

import { type About, refuse } from "./descriptors.js";
import { givenEntries, givenFile, isGiven } from "./given-files.js";

const HOLD_MILLISECONDS = 50;
/** A Worker that was terminated can keep its files for two seconds. */
const WAIT_MILLISECONDS = 10_000;

type Movable = FileSystemFileHandle & {
  move(to: FileSystemDirectoryHandle, name: string): Promise<void>;
};

const held = new Map<string, { access: FileSystemSyncAccessHandle; timer?: NodeJS.Timeout }>();

const nameOf = (path: string) => path.slice(path.lastIndexOf("/") + 1);
const parentOf = (path: string) => directory(path.slice(0, path.lastIndexOf("/")));
const is = (error: unknown, name: string) => error instanceof DOMException && error.name === name;

async function directory(path: string): Promise<FileSystemDirectoryHandle> {
  if (isGiven(path)) refuse("readOnly");
  let handle = await navigator.storage.getDirectory();
  for (const name of path.split("/").filter(Boolean))
    handle = await handle.getDirectoryHandle(name);
  return handle;
}

async function fileHandle(path: string, create = false): Promise<FileSystemFileHandle> {
  return (await parentOf(path)).getFileHandle(nameOf(path), { create });
}

async function inTurn<T>(attempt: () => Promise<T>): Promise<T> {
  const deadline = performance.now() + WAIT_MILLISECONDS;
  for (;;) {
    try {
      return await attempt();
    } catch (error) {
      if (!is(error, "NoModificationAllowedError") || performance.now() > deadline) throw error;
      await new Promise((resolve) => setTimeout(resolve, 10));
    }
  }
}

export async function change<T>(
  path: string,
  how: (access: FileSystemSyncAccessHandle) => T,
): Promise<T> {
  const writer = held.get(path) ?? {
    access: await inTurn(async () => (await fileHandle(path)).createSyncAccessHandle()),
  };
  held.set(path, writer);
  clearTimeout(writer.timer);
  writer.timer = setTimeout(() => release(path), HOLD_MILLISECONDS);
  return how(writer.access);
}

export function release(path: string): void {
  const writer = held.get(path);
  held.delete(path);
  clearTimeout(writer?.timer);
  writer?.access.close();
}

/** A file's present content, or nothing if it is a directory. */
export async function snapshot(path: string): Promise<File | undefined> {
  if (isGiven(path)) {
    return givenFile(path) ?? (givenEntries(path).length ? undefined : refuse("noEntry"));
  }
  if (path === "/") return undefined;
  release(path);
  const parent = await parentOf(path);
  const handle = await parent.getFileHandle(nameOf(path)).catch((error) => {
    if (!is(error, "TypeMismatchError")) throw error;
  });
  return handle ? inTurn(() => handle.getFile()) : undefined;
}

export function describe(path: string, file: File | undefined): About {
  return { path, isDirectory: !file, size: file?.size ?? 0, modified: file?.lastModified ?? 0 };
}

export async function exists(path: string): Promise<boolean> {
  return snapshot(path).then(
    () => true,
    () => false,
  );
}

export async function entries(path: string): Promise<[string, boolean][]> {
  if (isGiven(path)) return givenEntries(path);
  const found: [string, boolean][] = [];
  for await (const [name, { kind }] of await directory(path))
    found.push([name, kind === "directory"]);
  return found;
}

export async function createFile(path: string): Promise<void> {
  await fileHandle(path, true);
}

export async function createDirectory(path: string): Promise<void> {
  if (await exists(path)) refuse("exists");
  await (await parentOf(path)).getDirectoryHandle(nameOf(path), { create: true });
}

export async function remove(path: string, isDirectory: boolean): Promise<void> {
  if (isDirectory !== !(await snapshot(path))) refuse(isDirectory ? "notDirectory" : "isDirectory");
  await inTurn(async () => (await parentOf(path)).removeEntry(nameOf(path)));
}

/** It replaces a file that is at `to`. */
export async function rename(from: string, to: string): Promise<void> {
  release(from);
  release(to);
  const [file, folder] = [(await fileHandle(from)) as Movable, await parentOf(to)];
  await inTurn(() => file.move(folder, nameOf(to)));
}

/** Returns a function that frees the lock, or nothing if another has it. */
export function tryLock(path: string, shared: boolean): Promise<(() => void) | undefined> {
  const options = { ifAvailable: true, mode: shared ? "shared" : "exclusive" } as const;
  return new Promise((answer, fail) => {
    const hold = (lock: Lock | null) =>
      lock ? new Promise<void>((unlock) => answer(unlock)) : answer(undefined);
    navigator.locks.request(`lariat file ${path}`, options, hold).catch(fail);
  });
}
