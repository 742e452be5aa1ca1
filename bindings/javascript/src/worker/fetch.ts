// A response as a descriptor: one line of JSON for its head, and then its body.

import { open, refuse } from "./descriptors.js";
import { reading } from "./streams.js";

interface Wanted {
  url: string;
  headers: [string, string][];
  stallSeconds: number;
}

// The browser's own message tells no more, and can quote a signed URL.
const UNREACHABLE = "the server cannot be reached, or does not allow this page's origin (CORS)";

export function startFetch({ url, headers, stallSeconds }: Wanted): number {
  const stop = new AbortController();
  async function unlessStalled<T>(step: Promise<T>): Promise<T> {
    const timer = setTimeout(() => stop.abort(), 1000 * stallSeconds);
    return step.finally(() => clearTimeout(timer));
  }
  async function* pieces(): AsyncGenerator<Uint8Array, undefined> {
    const answer = await unlessStalled(get(url, new Headers(headers), stop.signal)).catch(() =>
      stop.signal.aborted ? refuse("timedOut") : undefined,
    );
    yield new TextEncoder().encode(`${JSON.stringify(answer?.head ?? { error: UNREACHABLE })}\n`);
    while (answer?.body) {
      const { value } = await unlessStalled(answer.body.read()).catch(() =>
        refuse(stop.signal.aborted ? "timedOut" : "connectionReset"),
      );
      if (!value) return;
      yield value;
    }
  }
  const all = pieces();
  return open({ ...reading(async () => (await all.next()).value), close: () => stop.abort() });
}

async function get(url: string, headers: Headers, signal: AbortSignal) {
  const isRanged = headers.has("range");
  // It would need a preflight, and the caller compares the versions itself.
  headers.delete("if-range");
  // Only a range keeps a browser from accepting compression, after which no length is the file's.
  if (!isRanged) headers.set("range", "bytes=0-");
  const send = () => fetch(url, { headers, signal, cache: "no-store" });
  let response = await send();
  if (!isRanged && response.status === 416) {
    // An empty file has no first byte.
    headers.delete("range");
    response = await send();
  }
  const isEncoded = (response.headers.get("content-encoding") ?? "identity") !== "identity";
  const head = {
    status: !isRanged && response.status === 206 ? 200 : response.status,
    headers: [...response.headers].filter(([name]) => !(isEncoded && name === "content-length")),
  };
  return { head, body: response.body?.getReader() };
}
