// The frames of crates/lariat-web: a header, JSON, and buffers.

export interface Reply {
  reply: "event" | "status" | "history" | "speech";
  id: number;
  edit?: number;
  /** It is left as bytes, since a history with pictures is large and seldom read. */
  json: Uint8Array;
  samples: Float32Array;
}

export const text = (bytes: Uint8Array) => new TextDecoder().decode(bytes);

export function writeFrame(header: object, json: string, buffers: Uint8Array[]): Uint8Array {
  const encoder = new TextEncoder();
  const parts = [encoder.encode(JSON.stringify(header)), encoder.encode(json), ...buffers];
  const frame = new Uint8Array(parts.reduce((sum, part) => sum + 4 + part.length, 4));
  const numbers = new DataView(frame.buffer);
  numbers.setUint32(0, parts.length, true);
  let at = 4;
  for (const part of parts) {
    numbers.setUint32(at, part.length, true);
    frame.set(part, at + 4);
    at += 4 + part.length;
  }
  return frame;
}

export function readFrame(frame: Uint8Array): Reply {
  const numbers = new DataView(frame.buffer, frame.byteOffset);
  let end = 4;
  const part = () => {
    const start = end + 4;
    end = start + numbers.getUint32(end, true);
    return frame.subarray(start, end);
  };
  const [header, json, samples] = [part(), part(), part()];
  return { ...JSON.parse(text(header)), json, samples: new Float32Array(samples.slice().buffer) };
}
