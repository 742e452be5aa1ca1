// Voice mode: carries the open conversation on by speech, over /v1/realtime.

/** @import { Reply } from "../state.js" */

import { get, openRealtime, UNREACHABLE } from "../api.js";
import { nextTurn, setReply, setTurns } from "../chats.js";
import { canSee, chosenModel, modelsThat } from "../models.js";
import { failure, ServerError } from "../problems.js";
import { notesOn, realtimeItems } from "../prompt.js";
import { changed, notify, state } from "../state.js";
import { openMicrophone } from "./microphone.js";
import { silence, takeSound } from "./owner.js";
import { Playback } from "./playback.js";
import { SAMPLE_RATE } from "./reading.js";

/** @typedef {{ item: string, turn: string, reply: Reply, playback: Playback }} Answer */

class Conversation {
  #chat = state.chat;
  #speakers;
  #socket = openRealtime({
    model: chosenModel(),
    recognizer: modelsThat("transcribe")[0] ?? "",
    speech: modelsThat("speak")[0] ?? "",
  });
  #lastTurn = "";
  /** @type {Answer | undefined} The one that is being spoken. */
  #answer;
  /** @type {Map<string, Answer>} Those whose heard words have been asked for. */
  #interrupted = new Map();
  /** @type {Error | undefined} */
  #lastError;

  /** @param {AudioContext} speakers */
  constructor(speakers) {
    this.#speakers = speakers;
    this.#socket.onmessage = ({ data }) => this.#handle(JSON.parse(data));
    this.#socket.onclose = () => this.#fail(this.#lastError ?? new Error(UNREACHABLE));
  }

  /** @param {ArrayBuffer} samples */
  hear(samples) {
    if (state.voice === "starting") return;
    const audio = btoa(String.fromCharCode(...new Uint8Array(samples)));
    this.#send("input_audio_buffer.append", { audio });
  }

  close() {
    this.#socket.onmessage = this.#socket.onclose = null;
    this.#socket.close();
    this.#answer?.playback.stop();
    if (this.#answer) this.#show(this.#answer, "", "Stopped");
    this.#answer = undefined;
  }

  /** @param {Error} error */
  #fail(error) {
    silence();
    notify(failure(error, toggleVoice));
  }

  /**
   * @param {string} type
   * @param {object} fields
   */
  #send(type, fields) {
    if (this.#socket.readyState !== WebSocket.OPEN) return;
    this.#socket.send(JSON.stringify({ type, ...fields }));
  }

  /** @param {typeof state.voice} phase */
  #enter(phase) {
    if (state.voice === phase) return;
    state.voice = phase;
    changed();
  }

  /**
   * @param {Answer} answer
   * @param {string} more
   * @param {string[]} notes
   */
  #show(answer, more, ...notes) {
    const { reply } = answer;
    answer.reply = { ...reply, text: reply.text + more, notes: [...reply.notes, ...notes] };
    setReply(this.#chat, answer.turn, answer.reply);
  }

  #configure() {
    const { turns, system, sampling } = this.#chat;
    for (const item of realtimeItems(turns, canSee())) {
      this.#send("conversation.item.create", { item });
    }
    const session = {
      type: "realtime",
      instructions: system,
      max_output_tokens: sampling.max_tokens,
    };
    this.#send("session.update", {
      session: { ...session, audio: { input: { transcription: {} } } },
    });
  }

  /** The server cancels its work by itself, but only the page knows how much was heard. */
  #interrupt() {
    const answer = this.#answer;
    if (!answer) return;
    this.#answer = undefined;
    const end = Math.floor(1000 * answer.playback.stop());
    const item = { item_id: answer.item };
    this.#send("conversation.item.truncate", { ...item, content_index: 0, audio_end_ms: end });
    this.#send("conversation.item.retrieve", item);
    this.#interrupted.set(answer.item, answer);
  }

  /** @param {string} status */
  async #finish(status) {
    const answer = this.#answer;
    if (!answer) return status === "cancelled" || this.#enter("listening");
    if (status === "incomplete") this.#show(answer, "", "Cut short");
    await answer.playback.played();
    if (this.#answer !== answer) return;
    this.#answer = undefined;
    this.#enter("listening");
  }

  /** @param {any} event Its fields depend on its type. */
  #handle(event) {
    const answer = this.#answer?.item === event.item_id ? this.#answer : undefined;
    this.#lastError = undefined;
    switch (event.type) {
      case "session.created":
        return this.#configure();
      case "session.updated":
        return this.#enter("listening");
      case "input_audio_buffer.speech_started":
        this.#interrupt();
        return this.#enter("listening");
      case "input_audio_buffer.speech_stopped":
        return this.#enter("thinking");
      case "conversation.item.input_audio_transcription.completed": {
        if (!event.transcript) return this.#enter("listening");
        const turn = nextTurn(this.#chat, { text: event.transcript, images: [] });
        this.#lastTurn = turn.id;
        notify();
        return setTurns(this.#chat, { added: [turn] });
      }
      case "response.output_item.added": {
        const reply = { text: "", reasoning: "", notes: notesOn(this.#chat.turns, canSee()) };
        const playback = new Playback(this.#speakers, SAMPLE_RATE);
        this.#answer = { item: event.item.id, turn: this.#lastTurn, reply, playback };
        return;
      }
      case "response.output_audio_transcript.delta":
        return answer && this.#show(answer, event.delta);
      case "response.output_audio.delta":
        answer?.playback.add(event.delta);
        return answer && this.#enter("speaking");
      case "response.done":
        return this.#finish(event.response.status);
      case "conversation.item.retrieved": {
        const cut = this.#interrupted.get(event.item.id);
        this.#interrupted.delete(event.item.id);
        if (!cut) return;
        cut.reply = { ...cut.reply, text: event.item.content[0].transcript };
        return this.#show(cut, "", "Interrupted");
      }
      case "error":
        this.#lastError = new ServerError(event.error);
        if (state.voice === "starting") return this.#fail(this.#lastError);
        if (!this.#answer) this.#enter("listening");
        return notify(failure(this.#lastError));
    }
  }
}

/**
 * @param {AudioContext} context
 * @param {MediaStream} microphone
 * @param {(samples: ArrayBuffer) => void} onSound
 */
async function capture(context, microphone, onSound) {
  await context.audioWorklet.addModule(new URL("capture.js", import.meta.url));
  const mono = /** @type {const} */ ({ channelCount: 1, channelCountMode: "explicit" });
  const node = new AudioWorkletNode(context, "capture", { ...mono, numberOfOutputs: 0 });
  node.port.onmessage = ({ data }) => onSound(data);
  // What the lower rate cannot hold would come back as noise among the speech. These two values
  // of Q make a Butterworth filter. The default one has a peak, which makes a hiss louder.
  const lowPass = (/** @type {number} */ Q) =>
    new BiquadFilterNode(context, { type: "lowpass", frequency: 9000, Q });
  context
    .createMediaStreamSource(microphone)
    .connect(lowPass(-5.33))
    .connect(lowPass(2.32))
    .connect(node);
}

export async function toggleVoice() {
  if (state.voice) return silence();
  state.running?.controller.abort();
  const signal = takeSound();
  // A browser lets sound start only during a click, so these are made before anything is awaited.
  const [input, speakers] = [new AudioContext(), new AudioContext({ sampleRate: SAMPLE_RATE })];
  /** @type {Conversation | undefined} */
  let conversation;
  signal.onabort = () => {
    conversation?.close();
    input.close();
    speakers.close();
    state.voice = "";
    changed();
  };
  /** @param {unknown} error */
  const fail = (error) => {
    if (signal.aborted) return;
    silence();
    notify(failure(error, toggleVoice));
  };
  Object.assign(state, { voice: "starting", editing: undefined });
  notify();
  try {
    const microphone = await openMicrophone(signal);
    for (const track of microphone.getTracks()) {
      track.onended = () => fail(new Error("The microphone was disconnected."));
    }
    // A refused WebSocket gives no reason, and this asks for the key if that is why.
    await get("v1/models");
    await capture(input, microphone, (samples) => conversation?.hear(samples));
    if (!signal.aborted) conversation = new Conversation(speakers);
  } catch (error) {
    fail(error);
  }
}
