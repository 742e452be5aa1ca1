// Starts the page.

import { restoreChats } from "./chats.js";
import { ignoreSecondClicks } from "./clicks.js";
import { findModels } from "./models.js";
import { silence } from "./sound/owner.js";
import { state, views } from "./state.js";
import { connectComposer, drawComposer } from "./views/composer.js";
import { connectHeader, drawHeader } from "./views/header.js";
import { drawList } from "./views/list.js";
import { drawLog } from "./views/log.js";
import { drawStatus } from "./views/status.js";

// The log comes last, since it keeps its end in view in the room that the others leave.
views.push(drawHeader, drawList, drawStatus, drawComposer, drawLog);

ignoreSecondClicks();
document.onkeydown = ({ key, isComposing }) => {
  if (key !== "Escape" || isComposing || document.querySelector("dialog[open]")) return;
  state.running?.controller.abort();
  silence("cancelled");
};
// The server may have been started again, with other models, while the user was away.
document.onvisibilitychange = () => document.hidden || findModels();

await restoreChats();
connectHeader();
connectComposer();
findModels();
