// Descriptors for bytes that arrive in pieces.

import type { Descriptor } from "./descriptors.js";

/** `next` gives nothing at the end. */
export function reading(next: () => Promise<Uint8Array | undefined>): Descriptor {
  let rest: Uint8Array | undefined = new Uint8Array();
  return {
    async read(into) {
      while (rest?.length === 0) rest = await next();
      const taken = rest?.subarray(0, into.length) ?? [];
      into.set(taken);
      rest = rest?.subarray(taken.length);
      return taken.length;
    },
  };
}

export class Pipe {
  readonly descriptor: Descriptor;
  #writer: ReadableStreamDefaultController<Uint8Array> | undefined;

  constructor() {
    const start = (writer: ReadableStreamDefaultController<Uint8Array>) => {
      this.#writer = writer;
    };
    const reader = new ReadableStream<Uint8Array>({ start }).getReader();
    this.descriptor = reading(async () => (await reader.read()).value);
  }

  push(bytes: Uint8Array): void {
    this.#writer?.enqueue(bytes);
  }

  end(): void {
    this.#writer?.close();
    this.#writer = undefined;
  }
}

/** Reads the orders that come on a port. */
export function channel(port: MessagePort): Descriptor {
  const pipe = new Pipe();
  port.onmessage = ({ data }: MessageEvent<Uint8Array>) => pipe.push(data);
  return pipe.descriptor;
}
