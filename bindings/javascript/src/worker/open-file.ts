// A file or a directory that is open.

import { type Descriptor, refuse } from "./descriptors.js";
import * as storage from "./storage.js";

const [WRITE, CREATE, EXCLUSIVE, TRUNCATE, APPEND, DIRECTORY] = [3, 64, 128, 512, 1024, 65_536];
/** C reads a kilobyte at a time, and each read of a `File` is a message to another process. */
const LEAST_READ = 1 << 19;
const MOST_READ = 1 << 24;

export async function openFile(path: string, flags: number): Promise<Descriptor> {
  if (flags & CREATE) {
    if (!(await storage.exists(path))) await storage.createFile(path);
    else if (flags & EXCLUSIVE) refuse("exists");
  }
  const first = await storage.snapshot(path);
  if (!first) {
    if (flags & WRITE) refuse("isDirectory");
    const about = async () => storage.describe(path, undefined);
    return { path, entries: await storage.entries(path), about };
  }
  if (flags & DIRECTORY) refuse("notDirectory");
  if (flags & TRUNCATE && first.size > 0) await storage.change(path, (file) => file.truncate(0));

  // One that is open for writing may have been changed by another descriptor too.
  const content = async () => (flags & WRITE ? ((await storage.snapshot(path)) ?? first) : first);
  let ahead = { start: 0, bytes: new Uint8Array() };
  const reader: Descriptor = {
    path,
    position: 0,
    about: async () => storage.describe(path, await content()),
    async read(into, at) {
      if (at < ahead.start || at >= ahead.start + ahead.bytes.length) {
        const end = at + Math.min(Math.max(into.length, LEAST_READ), MOST_READ);
        const part = (await content()).slice(at, end);
        ahead = { start: at, bytes: new Uint8Array(await part.arrayBuffer()) };
      }
      const taken = ahead.bytes.subarray(at - ahead.start).subarray(0, into.length);
      into.set(taken);
      return taken.length;
    },
  };
  if (!(flags & WRITE)) return reader;

  const change = <T>(how: (file: FileSystemSyncAccessHandle) => T) => {
    ahead = { start: 0, bytes: new Uint8Array() };
    return storage.change(path, how);
  };
  return {
    ...reader,
    write: (bytes, position) =>
      change((file) => {
        const at = flags & APPEND ? file.getSize() : position;
        return file.write(bytes, { at }) === bytes.length ? at + bytes.length : refuse("noSpace");
      }),
    truncate: (size) => change((file) => file.truncate(size)),
    flush: () => change((file) => file.flush()),
    close: () => storage.release(path),
  };
}
