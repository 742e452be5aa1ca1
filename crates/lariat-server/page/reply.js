// One reply on the page, from its first chunk to its speed readout.

import { copyButton, element } from "./dom.js";
import { render } from "./markdown.js";

export class Reply {
  text = "";
  #reasoning = "";
  #notes = [];
  #pieces = 0;
  #firstPieceAt = 0;
  #timings = null;
  #frame = 0;
  #follow;

  #thoughts = element("div");
  #thinking = element("details", { hidden: true }, element("summary", {}, "Thinking"), this.#thoughts);
  #body = element("div", { className: "text" });
  #speed = element("span", { className: "speed" });
  #about = element("div", { className: "about" }, this.#speed);
  node = element("article", { className: "assistant", ariaBusy: "true" }, this.#thinking, this.#body, this.#about);

  /** `follow` makes a change to the page, and keeps its end in view if it was. */
  constructor(follow) {
    this.#follow = follow;
  }

  add({ choices: [choice], timings }) {
    const { content = "", reasoning_content: reasoning = "" } = choice.delta;
    this.text += content;
    this.#reasoning += reasoning;
    this.#timings = timings;
    if (content || reasoning) {
      this.#pieces += 1;
      this.#firstPieceAt ||= performance.now();
    }
    if (choice.trimmed_messages) this.#notes.push(`${choice.trimmed_messages} old messages left out`);
    if (choice.finish_reason === "length") this.#notes.push("Cut short: the context is full");
    this.#frame ||= requestAnimationFrame(() => this.#follow(() => this.#draw()));
  }

  /** `actions` are more buttons, and `error` is what ended the reply early. */
  end(actions, error) {
    cancelAnimationFrame(this.#frame);
    this.#follow(() => {
      if (error?.name === "AbortError") this.#notes.push("Stopped");
      else if (error) this.#about.before(element("p", { className: "error", role: "alert" }, error.message));
      this.#draw();
      this.#about.append(...(this.text ? [copyButton(this.text)] : []), ...actions);
      this.node.ariaBusy = "false";
    });
  }

  /** What a listener should hear: the text without its marks and its code. */
  get spoken() {
    const prose = this.#body.querySelectorAll("p, h1, h2, h3, h4, h5, h6, th, td");
    return Array.from(prose, (node) => node.textContent).join("\n");
  }

  #draw() {
    this.#frame = 0;
    this.#thinking.hidden = !this.#reasoning;
    if (this.#thoughts.textContent !== this.#reasoning) this.#thoughts.textContent = this.#reasoning;
    render(this.#body, this.text);
    this.#speed.textContent = [...this.#readout(), ...this.#notes].join(" · ");
  }

  #readout() {
    if (this.#timings) {
      const { predicted_n: tokens, predicted_per_second: rate, prompt_ms: wait } = this.#timings;
      const speed = rate ? [`${rate.toFixed(1)} tokens/s`] : [];
      return [...speed, `${tokens} tokens`, `first after ${(wait / 1000).toFixed(2)} s`];
    }
    // Until the server gives its own count, a piece stands for a token.
    const seconds = (performance.now() - this.#firstPieceAt) / 1000;
    return this.#pieces > 1 ? [`about ${((this.#pieces - 1) / seconds).toFixed(0)} tokens/s`] : [];
  }
}
