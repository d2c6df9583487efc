// Codes a new admission as it is typed, through the route that stores nothing.

import { byId } from "./dom.js";
import { call } from "./server.js";
import { state, update } from "./state.js";

const PAUSE_MILLISECONDS = 200;
let [timer, typed] = [0, 0];

async function preview(mine) {
  const notes = new FormData(byId("editor")).getAll("text").map((text) => ({ admission: "new", text }));
  let codes = null;
  try {
    codes = (await call("predict", { notes, top_k: 0 })).predictions[0].codes.filter((code) => code.assigned);
  } catch {
    // Saving will meet the same refusal, and say what it is.
  }
  if (mine === typed) update({ preview: codes, previewing: false });
}

byId("editor").addEventListener("input", () => {
  if (state.editing !== "new") return;
  clearTimeout(timer);
  timer = setTimeout(preview, PAUSE_MILLISECONDS, ++typed);
  update({ previewing: true });
});
