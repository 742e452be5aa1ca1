// The open conversation.

import { byId, setChildren, setText } from "../dom.js";
import { state } from "../state.js";
import { TurnView } from "./turn.js";

const NEAR_THE_END_PX = 60;

const [scroller, log] = [byId("scroller", HTMLElement), byId("messages", HTMLElement)];
const system = byId("system-shown", HTMLElement);
/** @type {Map<string, TurnView>} */
let views = new Map();
let lastDrawn = "";

function shownTurns() {
  const { chat, running } = state;
  if (running?.chat !== chat) return chat.turns;
  return [...chat.turns.filter(({ id }) => id < running.turn.id), running.turn];
}

export function drawLog() {
  const turns = shownTurns();
  const gap = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight;
  const last = turns.at(-1)?.id ?? "";
  const follows = gap < NEAR_THE_END_PX || last !== lastDrawn;
  lastDrawn = last;

  views = new Map(turns.map((turn) => [turn.id, views.get(turn.id) ?? new TurnView(turn)]));
  for (const turn of turns) views.get(turn.id)?.draw(turn, turn.id === last);
  setChildren(
    log,
    Array.from(views.values(), ({ node }) => node),
  );
  system.hidden = !state.chat.system;
  setText(system, `System prompt: ${state.chat.system}`);
  if (follows) scroller.scrollTop = scroller.scrollHeight;
}
