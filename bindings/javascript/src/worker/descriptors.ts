// What a module has open.

/** The numbers are WASI's, which emscripten uses. */
export const ERRNO = {
  access: 2,
  badDescriptor: 8,
  busy: 10,
  connectionReset: 15,
  exists: 20,
  invalid: 28,
  io: 29,
  isDirectory: 31,
  noEntry: 44,
  noSpace: 51,
  notImplemented: 52,
  notDirectory: 54,
  notEmpty: 55,
  notTerminal: 59,
  readOnly: 69,
  timedOut: 73,
};

export class SystemError extends Error {
  readonly errno: number;

  constructor(kind: keyof typeof ERRNO) {
    super(kind);
    this.errno = ERRNO[kind];
  }
}

export interface About {
  path: string;
  isDirectory: boolean;
  size: number;
  /** In milliseconds since 1970. */
  modified: number;
}

export interface Descriptor {
  path?: string;
  position?: number;
  /** The names in a directory that are still to be read, and whether each is a directory. */
  entries?: [string, boolean][];
  read?(into: Uint8Array, at: number): Promise<number>;
  /** Returns where it ended. */
  write?(bytes: Uint8Array, at: number): Promise<number>;
  about?(): Promise<About>;
  truncate?(size: number): Promise<void>;
  flush?(): Promise<void>;
  close?(): void;
  unlock?(): void;
}

const descriptors = new Map<number, Descriptor>();
let last = 2;

export function open(descriptor: Descriptor, number = ++last): number {
  descriptors.set(number, descriptor);
  return number;
}

export function opened(number: number): Descriptor {
  return descriptors.get(number) ?? refuse("badDescriptor");
}

export function close(number: number): void {
  const descriptor = opened(number);
  descriptors.delete(number);
  descriptor.close?.();
  descriptor.unlock?.();
}

export function refuse(kind: keyof typeof ERRNO): never {
  throw new SystemError(kind);
}
