// Runs on the audio thread, and posts the microphone's sound as s16le at the server's rate.
// Some browsers refuse a microphone in a context of another rate than its own, so this resamples.

const RATE = 24_000;
/** 40 ms. */
const SAMPLES_PER_POST = 960;

registerProcessor(
  "capture",
  class extends AudioWorkletProcessor {
    #piece = new Int16Array(SAMPLES_PER_POST);
    #length = 0;
    #previous = 0;
    /** Where the next sample falls, in input samples after the previous one. */
    #offset = 0;

    /** @param {Float32Array[][]} inputs */
    process(inputs) {
      for (const sample of inputs[0]?.[0] ?? []) {
        for (; this.#offset < 1; this.#offset += sampleRate / RATE) {
          const value = this.#previous + (sample - this.#previous) * this.#offset;
          this.#piece[this.#length] = Math.max(-1, Math.min(1, value)) * 32767;
          this.#length = (this.#length + 1) % SAMPLES_PER_POST;
          if (this.#length === 0) this.port.postMessage(this.#piece.buffer);
        }
        this.#offset -= 1;
        this.#previous = sample;
      }
      return true;
    }
  },
);
