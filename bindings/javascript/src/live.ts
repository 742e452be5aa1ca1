// Tasks that take input while they run.

import { natively } from "./results.js";
import { Task } from "./task.js";
import type { Speech, Transcript } from "./types.js";
import type { Messages, Samples } from "./values.js";

/** Speaks text as it arrives. */
export class LiveSpeech extends Task<Speech> {
  /** Adds text, which may be a part of a word. It waits while a million characters are queued. */
  push(text: string): Promise<void> {
    return this.control("push_text", () => ({ text }));
  }

  /** Ends the text. The task speaks the rest, and ends. */
  end(): Promise<void> {
    return this.control("end_text");
  }
}

class Listening<T> extends Task<T> {
  /** Adds the microphone's samples, which are copied at once. It waits while 30 s are queued. */
  push(samples: Samples): Promise<void> {
    return this.control("push_audio", (buffers) => ({ buffer: buffers.samples(samples) }));
  }

  /** Ends the audio. The task ends once it has dealt with the rest. */
  end(): Promise<void> {
    return this.control("end_audio");
  }
}

/** Writes down audio as it arrives. */
export class LiveTranscription extends Listening<Transcript> {}

/** A spoken conversation. Push what the microphone hears, and pull what is to be played. */
export class VoiceSession extends Listening<void> {
  /**
   * Fills `samples` with speech and then silence, and returns how many are speech. What is pulled
   * counts as heard, so pull at the speakers' own pace, between replies too.
   */
  pull(samples: Float32Array): number {
    const [pulled, speech] = natively(() => this.handle.pullAudio(samples.length));
    samples.set(pulled);
    return speech;
  }

  /** Adds typed messages or the results of tools, and has them answered aloud. */
  send(messages: Messages): Promise<void> {
    return this.control("send", (buffers) => ({ messages: buffers.messages(messages) }));
  }

  /** Ends the person's turn now, as the release of a push-to-talk button does. */
  endTurn(): Promise<void> {
    return this.control("end_turn");
  }

  /** Stops the reply, as speech over it would. */
  interrupt(): Promise<void> {
    return this.control("interrupt");
  }
}
