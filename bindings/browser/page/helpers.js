// Globals for the tests' snippets.

/** Every Worker that the page has started, by name. */
export const workers = new Map();

globalThis.Worker = class extends Worker {
  constructor(url, options) {
    super(url, options);
    workers.set(options?.name, this);
  }
};

export const hub = new URLSearchParams(location.search).get("hub");

export async function fileAt(url, name = url.split("/").pop()) {
  return new File([await (await fetch(url)).blob()], name, { lastModified: 1 });
}

/** The error that a call ends with, as plain data. */
export async function failure(call) {
  try {
    await call();
  } catch (error) {
    return { ...error, message: error.message };
  }
  throw new Error("it did not fail");
}

export async function all(items) {
  const list = [];
  for await (const item of items) list.push(item);
  return list;
}
