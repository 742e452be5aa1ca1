// Plays speech that arrives in pieces.

export class Playback {
  #speakers;
  #sampleRate;
  /** @type {Set<AudioBufferSourceNode>} */
  #waiting = new Set();
  #endsAt = 0;
  #seconds = 0;
  #onIdle = () => {};

  /**
   * @param {AudioContext} speakers
   * @param {number} sampleRate
   */
  constructor(speakers, sampleRate) {
    this.#speakers = speakers;
    this.#sampleRate = sampleRate;
  }

  /**
   * Plays it right after the piece before.
   * @param {string} base64 Mono s16le.
   */
  add(base64) {
    const bytes = Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0));
    const samples = Float32Array.from(new Int16Array(bytes.buffer), (sample) => sample / 32768);
    if (samples.length === 0) return;
    const buffer = new AudioBuffer({ length: samples.length, sampleRate: this.#sampleRate });
    buffer.copyToChannel(samples, 0);
    const source = new AudioBufferSourceNode(this.#speakers, { buffer });
    source.connect(this.#speakers.destination);
    const startsAt = Math.max(this.#endsAt, this.#speakers.currentTime);
    source.start(startsAt);
    this.#endsAt = startsAt + buffer.duration;
    this.#seconds += buffer.duration;
    this.#waiting.add(source);
    source.onended = () => {
      this.#waiting.delete(source);
      if (this.#waiting.size === 0) this.#onIdle();
    };
  }

  /** @returns {Promise<void>} Ends when all that has been added has been played or stopped. */
  played() {
    return new Promise((resolve) => {
      this.#onIdle = resolve;
      if (this.#waiting.size === 0) resolve();
    });
  }

  /** Gives how many seconds of it were heard. */
  stop() {
    for (const source of this.#waiting) source.stop();
    this.#waiting.clear();
    this.#onIdle();
    return Math.max(0, this.#seconds - Math.max(0, this.#endsAt - this.#speakers.currentTime));
  }
}
