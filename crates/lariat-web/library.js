// Replaces emscripten's file system, which cannot wait for the browser's asynchronous one.
//
// A thread posts each call to the Worker's event loop, and sleeps until that has answered it. The
// answers are in bindings/javascript/src/worker/system.ts. emcc runs this file while it links.

addToLibrary({
  $askWorker: (name, args) => {
    if (!ENVIRONMENT_IS_PTHREAD) throw new Error(`${name} would block the Worker's event loop`);
    askWorker.answer ??= new Int32Array(new SharedArrayBuffer(8));
    const { answer } = askWorker;
    answer[0] = 0;
    postMessage({ cmd: "callHandler", handler: "call", args: [name, args, answer] });
    // The notice of the last answer can come late, if that was seen without waiting.
    while (Atomics.load(answer, 0) === 0) Atomics.wait(answer, 0, 0);
    return answer[1];
  },
  $askWorker__postset: `
    Module["memory"] = () => wasmMemory.buffer;
    Module["layouts"] = ${JSON.stringify({ stat: C_STRUCTS.stat, dirent: C_STRUCTS.dirent })};`,

  // Descriptors 0 to 2 carry tokens and logs, for which a thread that computes should not wait.
  fd_write__proxy: "none",
  fd_write__deps: ["$askWorker"],
  fd_write: (fd, vectors, count, written) => {
    if (fd > 2) return askWorker("fd_write", [fd, vectors, count, written]);
    const memory = new DataView(wasmMemory.buffer);
    let total = 0;
    for (let at = vectors; at < vectors + 8 * count; at += 8) {
      const [start, length] = [memory.getUint32(at, true), memory.getUint32(at + 4, true)];
      const bytes = new Uint8Array(memory.buffer, start, length).slice();
      const message = { cmd: "callHandler", handler: "send", args: [fd, bytes] };
      if (length && ENVIRONMENT_IS_PTHREAD) postMessage(message, [bytes.buffer]);
      else if (length) Module.send(fd, bytes);
      total += length;
    }
    memory.setUint32(written, total, true);
    return 0;
  },

  // Threads spin at barriers, and a browser counts a core's second thread and a phone's slow cores.
  emscripten_num_logical_cores: () => {
    const logical = navigator.hardwareConcurrency;
    return Math.min(logical, Math.max(2, logical >> 1), 8);
  },

  lariat_call__sig: "ipppp",
  lariat_call__deps: ["$askWorker"],
  lariat_call: (request, length, reply, room) => askWorker("lariat_call", [request, length, reply, room]),

  // It would end only its own thread, and leave the requests waiting.
  exit: (status) => {
    throw new Error(`native code exited with ${status}`);
  },

  // It is ENOSYS, since a file cannot be mapped.
  _mmap_js: (_length, _protection, _flags, _fd, _offset, _allocated, _address) => -52,
});

// All of them, since one that was left out would do nothing and report success.
const known = LibraryManager.library;
const isSystemCall = (name) => /^(__syscall|fd)(_[a-z0-9]+)+$/.test(name) && known[`${name}__sig`];
for (const name of Object.keys(known).filter(isSystemCall)) {
  if (name === "fd_write") continue;
  const args = [...known[`${name}__sig`].slice(1)].map((_, index) => `argument${index}`);
  addToLibrary({
    [name]: new Function(`return (${args}) => askWorker("${name}", [${args}])`)(),
    [`${name}__deps`]: ["$askWorker"],
    [`${name}__proxy`]: "none",
  });
}
