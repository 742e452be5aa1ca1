// The models' Workers, as the supervisor sees them. The page starts and terminates them.

import type { Output, ToPage } from "../messages.js";
import { open } from "./descriptors.js";
import { Pipe } from "./streams.js";

interface Child {
  endPipes(): void;
  /** What it said of its own end, which tells more than the page can. */
  failure?: string;
  ending?: string;
}

const children = new Map<number, Child>();

/** Returns its id, and the descriptors of its channel and its log. */
export function startWorker(provider: string): [number, number, number] {
  // A count would start again in the next supervisor.
  const id = 1 + Math.floor(Math.random() * 2 ** 30);
  const [{ port1, port2 }, reports, log] = [new MessageChannel(), new Pipe(), new Pipe()];
  const child: Child = {
    endPipes() {
      reports.end();
      log.end();
    },
  };
  children.set(id, child);
  port1.onmessage = ({ data }: MessageEvent<Output>) => {
    if (data instanceof Uint8Array) return reports.push(data);
    if ("log" in data) return log.push(data.log);
    child.failure ??= data.failed;
    child.endPipes();
  };
  self.postMessage({ start: { id, provider, port: port2 } } satisfies ToPage, [port2]);
  const write = async (bytes: Uint8Array, at: number) => {
    const copy = bytes.slice();
    port1.postMessage(copy, [copy.buffer]);
    return at + bytes.length;
  };
  return [
    id,
    open({ ...reports.descriptor, write, close: () => port1.close() }),
    open(log.descriptor),
  ];
}

export function terminateWorker(id: number): void {
  self.postMessage({ terminate: id } satisfies ToPage);
}

export function workerEnding(id: number): string | undefined {
  const ending = children.get(id)?.ending;
  if (ending) children.delete(id);
  // The reply has little room.
  return ending?.slice(0, 500);
}

export function childEnded(id: number, reason: string): void {
  const child = children.get(id);
  if (!child) return;
  child.ending = child.failure ?? reason;
  child.endPipes();
}
