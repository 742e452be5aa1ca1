// Answers a module's system calls, and those of crates/lariat-browser.

import { startWorker, terminateWorker, workerEnding } from "./children.js";
import { type About, close, ERRNO, open, opened, refuse, SystemError } from "./descriptors.js";
import { startFetch } from "./fetch.js";
import { openFile } from "./open-file.js";
import * as storage from "./storage.js";

type Offsets<Field extends string> = Record<Field | "__size__", number>;

/** What crates/lariat-web/library.js provides, and what the Worker adds. */
export interface Module {
  memory(): SharedArrayBuffer;
  layouts: {
    stat: Offsets<"st_mode" | "st_nlink" | "st_size" | "st_ino"> & {
      st_mtim: { tv_sec: number; tv_nsec: number };
    };
    dirent: Offsets<"d_ino" | "d_reclen" | "d_type" | "d_name">;
  };
  voiceDetector: string;
  exit(code: number): void;
}

const AT_WORKING_DIRECTORY = -100;
const AT_REMOVE_DIRECTORY = 0x200;
const BY_EXCEPTION: Record<string, number> = {
  InvalidModificationError: ERRNO.notEmpty,
  NoModificationAllowedError: ERRNO.busy,
  NotFoundError: ERRNO.noEntry,
  QuotaExceededError: ERRNO.noSpace,
  SecurityError: ERRNO.access,
  TypeError: ERRNO.invalid,
  TypeMismatchError: ERRNO.notDirectory,
};

let module: Module;

/** The thread that called sleeps on `result` until its first number is set. */
export async function answer(from: Module, name: string, args: number[], result: Int32Array) {
  module = from;
  try {
    const call = CALLS[name.replace(/^__syscall_/, "")] ?? refuse("notImplemented");
    result[1] = (await call(...args.map(Number))) ?? 0;
  } catch (error) {
    const errno =
      error instanceof SystemError
        ? error.errno
        : (BY_EXCEPTION[(error as Error).name] ?? ERRNO.io);
    // WASI's calls return it as it is, and Linux's with a minus.
    result[1] = name.startsWith("fd_") ? errno : -errno;
  }
  Atomics.store(result, 0, 1);
  Atomics.notify(result, 0);
}

const numbers = () => new DataView(module.memory());
const bytesAt = (start: number, length?: number) => new Uint8Array(module.memory(), start, length);
const textAt = (start: number, length: number) =>
  new TextDecoder().decode(bytesAt(start, length).slice());

/** The working directory is the root. */
function pathAt(start: number, directory = AT_WORKING_DIRECTORY): string {
  const given = textAt(start, bytesAt(start).indexOf(0));
  const isWhole = given.startsWith("/") || directory === AT_WORKING_DIRECTORY;
  const steps: string[] = [];
  for (const step of (isWhole ? given : `${opened(directory).path}/${given}`).split("/")) {
    if (step === "..") steps.pop();
    else if (step && step !== ".") steps.push(step);
  }
  return `/${steps.join("/")}`;
}

function buffersAt(vectors: number, count: number): Uint8Array[] {
  const word = (index: number) => numbers().getUint32(vectors + 4 * index, true);
  const all = Array.from({ length: count }, (_, at) => bytesAt(word(2 * at), word(2 * at + 1)));
  return all.filter((buffer) => buffer.length > 0);
}

/** With no `offset`, it goes by the descriptor's position and moves that. */
async function read(number: number, vectors: number, count: number, done: number, offset?: number) {
  const [descriptor, [into]] = [opened(number), buffersAt(vectors, count)];
  const at = offset ?? descriptor.position ?? 0;
  const length = into ? await (descriptor.read ?? refuse("isDirectory"))(into, at) : 0;
  if (offset === undefined) descriptor.position = at + length;
  numbers().setUint32(done, length, true);
}

async function write(
  number: number,
  vectors: number,
  count: number,
  done: number,
  offset?: number,
) {
  const descriptor = opened(number);
  let [at, length] = [offset ?? descriptor.position ?? 0, 0];
  for (const bytes of buffersAt(vectors, count)) {
    at = await (descriptor.write ?? refuse("badDescriptor"))(bytes, at);
    length += bytes.length;
  }
  if (offset === undefined) descriptor.position = at;
  numbers().setUint32(done, length, true);
}

const inodes = new Map<string, number>();

function putStatus(to: number, { path, isDirectory, size, modified }: About): undefined {
  const [layout, memory] = [module.layouts.stat, numbers()];
  // There are no links, so files are the same if their paths are.
  inodes.set(path, inodes.get(path) ?? inodes.size + 1);
  bytesAt(to, layout.__size__).fill(0);
  memory.setUint32(to + layout.st_mode, isDirectory ? 0o40777 : 0o100666, true);
  memory.setUint32(to + layout.st_nlink, 1, true);
  memory.setUint32(to + layout.st_ino, inodes.get(path) ?? 0, true);
  memory.setBigInt64(to + layout.st_size, BigInt(size), true);
  memory.setBigInt64(to + layout.st_mtim.tv_sec, BigInt(Math.floor(modified / 1000)), true);
  memory.setUint32(to + layout.st_mtim.tv_nsec, (modified % 1000) * 1e6, true);
}

const statusOf = async (path: string, to: number) =>
  putStatus(to, storage.describe(path, await storage.snapshot(path)));
const about = (number: number) => (opened(number).about ?? refuse("invalid"))();

// biome-ignore lint/suspicious/noConfusingVoidType: a call that returns nothing has succeeded
const CALLS: Record<string, (...args: number[]) => number | void | Promise<number | void>> = {
  fd_read: read,
  fd_write: write,
  fd_pread: (number, vectors, count, offset, done) => read(number, vectors, count, done, offset),
  fd_pwrite: (number, vectors, count, offset, done) => write(number, vectors, count, done, offset),
  fd_close: close,
  fd_sync: (number) => opened(number).flush?.(),
  fdatasync: (number) => opened(number).flush?.(),
  async fd_seek(number, offset, whence, result) {
    const descriptor = opened(number);
    const from = whence === 2 ? (await about(number)).size : whence * (descriptor.position ?? 0);
    descriptor.position = from + offset >= 0 ? from + offset : refuse("invalid");
    numbers().setBigInt64(result, BigInt(descriptor.position), true);
  },
  openat: async (directory, path, flags) => open(await openFile(pathAt(path, directory), flags)),
  ftruncate64: (number, size) => (opened(number).truncate ?? refuse("badDescriptor"))(size),
  stat64: (path, to) => statusOf(pathAt(path), to),
  lstat64: (path, to) => statusOf(pathAt(path), to),
  newfstatat: (directory, path, to) => statusOf(pathAt(path, directory), to),
  fstat64: async (number, to) => putStatus(to, await about(number)),
  mkdirat: (directory, path) => storage.createDirectory(pathAt(path, directory)),
  rmdir: (path) => storage.remove(pathAt(path), true),
  unlinkat: (directory, path, flags) =>
    storage.remove(pathAt(path, directory), flags === AT_REMOVE_DIRECTORY),
  renameat: (fromDirectory, from, toDirectory, to) =>
    storage.rename(pathAt(from, fromDirectory), pathAt(to, toDirectory)),
  readlinkat: (directory, path) =>
    storage.snapshot(pathAt(path, directory)).then(() => refuse("invalid")),
  // Only the flags of a descriptor are asked for and set, and none of them matters here.
  fcntl64: (_, command) => (command >= 1 && command <= 4 ? 0 : refuse("notImplemented")),
  ioctl: () => refuse("notTerminal"),
  getcwd(to) {
    bytesAt(to).set(new TextEncoder().encode("/\0"));
    return 2;
  },
  getdents64(number, to, room) {
    const [layout, entries] = [
      module.layouts.dirent,
      opened(number).entries ?? refuse("notDirectory"),
    ];
    const taken = entries.splice(0, Math.floor(room / layout.__size__));
    taken.forEach(([name, isDirectory], index) => {
      const entry = bytesAt(to + index * layout.__size__, layout.__size__).fill(0);
      numbers().setUint16(entry.byteOffset + layout.d_reclen, entry.length, true);
      entry[layout.d_ino] = 1;
      entry[layout.d_type] = isDirectory ? 4 : 8;
      entry.set(new TextEncoder().encode(name).subarray(0, 255), layout.d_name);
    });
    return taken.length * layout.__size__;
  },
  async lariat_call(request, length, reply, room) {
    const [name, argument] = JSON.parse(textAt(request, length));
    const result = await OWN_CALLS[name as keyof typeof OWN_CALLS](argument as never);
    const bytes = new TextEncoder().encode(JSON.stringify(result ?? null));
    bytesAt(reply, room).set(bytes);
    return bytes.length;
  },
};

const words = new Intl.Segmenter(undefined, { granularity: "word" });

const OWN_CALLS = {
  startWorker,
  terminateWorker,
  workerEnding,
  fetch: startFetch,
  voiceDetectorUrl: () => module.voiceDetector,
  exit: (code: number) => module.exit(code),
  wordBounds(text: string) {
    const encoder = new TextEncoder();
    let end = 0;
    const ends = Array.from(words.segment(text), ({ segment }) => {
      end += encoder.encode(segment).length;
      return end;
    });
    return [0, ...ends];
  },
  async estimateStorage() {
    const { usage, quota } = await navigator.storage.estimate();
    return { usage, quota };
  },
  async tryLock({ descriptor, shared }: { descriptor: number; shared: boolean }) {
    const file = opened(descriptor);
    const unlock = await storage.tryLock(file.path ?? refuse("invalid"), shared);
    if (unlock) file.unlock = unlock;
    return unlock !== undefined;
  },
};
