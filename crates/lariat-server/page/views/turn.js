// One message and its reply. Its nodes last as long as it does, so the focus and a selection stay.

/** @import { Turn } from "../state.js" */

import { button, copyButton, element, problemNodes, setChildren, setText } from "../dom.js";
import { render } from "../markdown.js";
import { modelsThat } from "../models.js";
import { resend } from "../replies.js";
import { toggleReading } from "../sound/reading.js";
import { changed, state } from "../state.js";
import { focusBox, isSendKey } from "./composer.js";

export class TurnView {
  #turn;
  #isDrawn = false;

  #message = element("div", { className: "user" });
  #edit = button("Edit", () => {
    state.editing = { id: this.#turn.id, text: this.#turn.text };
    changed();
    this.#field.focus();
  });
  #field = element("textarea", { rows: 3, ariaLabel: "Edited message" });
  #editor = element(
    "div",
    { className: "editor" },
    this.#field,
    element("span", {}, "Sending replaces this message's reply and all that follows."),
    button("Cancel", () => this.#cancel()),
    button("Send edit", () => this.#submit()),
  );
  #asked = element("article", { className: "asked", ariaLabel: "You" });

  #thoughts = element("div");
  #thinking = element("details", {}, element("summary", {}, "Thinking"), this.#thoughts);
  #body = element("div", { className: "text" });
  #problem = element("div", { className: "error", role: "alert" });
  #notes = element("span", { className: "speed" });
  #copy = copyButton(() => this.#turn.reply?.text ?? "");
  #read = button("", () => toggleReading(this.#turn));
  #retry = button("Retry", () => {
    resend(this.#turn);
    focusBox();
  });
  #about = element("div", { className: "about" }, this.#notes, this.#copy, this.#read, this.#retry);
  #reply = element("article", { className: "assistant", ariaLabel: "Reply" });

  node = element("div", { className: "turn" }, this.#asked, this.#reply);

  /** @param {Turn} turn */
  constructor(turn) {
    this.#turn = turn;
    this.#reply.append(this.#thinking, this.#body, this.#problem, this.#about);
    this.#field.oninput = () => {
      state.editing = { id: turn.id, text: this.#field.value };
    };
    this.#field.onkeydown = (event) => {
      if (event.key === "Escape") this.#cancel();
      if (!isSendKey(event)) return;
      event.preventDefault();
      this.#submit();
    };
  }

  #cancel() {
    state.editing = undefined;
    changed();
    this.#edit.focus();
  }

  #submit() {
    const text = this.#field.value.trim();
    if (!text && this.#turn.images.length === 0) return;
    resend(this.#turn, text);
    focusBox();
  }

  /**
   * @param {Turn} turn
   * @param {boolean} isLast
   */
  draw(turn, isLast) {
    const old = this.#isDrawn ? this.#turn : undefined;
    [this.#turn, this.#isDrawn] = [turn, true];
    if (turn !== old) this.#drawContent(old);

    const editing = state.editing?.id === turn.id ? state.editing : undefined;
    setChildren(this.#asked, editing ? [this.#editor] : [this.#edit, this.#message]);
    if (editing && this.#field.value !== editing.text) this.#field.value = editing.text;

    const isRunning = state.running?.turn === turn;
    const hasText = Boolean(turn.reply?.text) && !isRunning;
    this.#reply.ariaBusy = String(isRunning);
    this.#edit.disabled = Boolean(state.running);
    this.#copy.hidden = !hasText;
    this.#read.hidden = !hasText || modelsThat("speak").length === 0;
    setText(this.#read, state.reading === turn.id ? "Stop reading" : "Read aloud");
    this.#retry.hidden = !isLast || Boolean(state.running || state.voice);
  }

  /** @param {Turn | undefined} old */
  #drawContent(old) {
    const { text, images, reply } = this.#turn;
    if (text !== old?.text) {
      const pictures = images.map((src) => element("img", { src, alt: "Attached image" }));
      this.#message.replaceChildren(...pictures, text);
    }
    this.#thinking.hidden = !reply?.reasoning;
    setText(this.#thoughts, reply?.reasoning ?? "");
    if (reply?.text !== old?.reply?.text) render(this.#body, reply?.text ?? "");
    if (reply?.problem?.text !== old?.reply?.problem?.text) {
      this.#problem.replaceChildren(...(reply?.problem ? problemNodes(reply.problem) : []));
    }
    this.#problem.hidden = !reply?.problem;
    setText(this.#notes, reply?.notes.join(" · ") ?? "");
  }
}
