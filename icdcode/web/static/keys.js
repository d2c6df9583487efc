// Sends keys and clicks to commands, and lists the keys.

import { byId, html, show } from "./dom.js";
import { commands, state } from "./state.js";

// Each line of the help, with its keys as shown and the commands that they call.
const KEYS = [
  ["Choose a code", { "↑": "up", "↓": "down", k: "up", j: "down" }],
  ["Step through its evidence", { "←": "previousSpan", "→": "nextSpan" }],
  ["Accept it, reject it, or leave it undecided", { a: "accept", r: "reject", u: "clear" }],
  ["Accept it, with the selected words as evidence", { m: "mark" }],
  ["Drop or keep the evidence in view", { x: "toggleSpan" }],
  ["Make it principal; move it earlier or later", { P: "principal", "[": "earlier", "]": "later" }],
  ["See its neighbours and the tabular list’s notes", { i: "family" }],
  ["Add a code; selected words become its evidence", { "/": "search" }],
  ["Accept the proposals that are left", { f: "acceptRest" }],
  ["Mark the admission done", { d: "finish" }],
  ["Undo; redo", { "Ctrl+Z": "undo", "Ctrl+Shift+Z": "redo", "Ctrl+Y": "redo" }],
  ["Next or previous admission; find an id", { n: "next", p: "previous", w: "findId" }],
  ["Edit the notes; save them", { e: "edit", "Ctrl+Enter": "save" }],
  ["Open notes; list the keys", { o: "batches", "?": "help" }],
  ["Go back to the codes", { Escape: "leave" }],
];
const COMMANDS = Object.assign({}, ...KEYS.map(([, keys]) => keys));
const ARROWS = { ArrowUp: "↑", ArrowDown: "↓", ArrowLeft: "←", ArrowRight: "→" };
const WHILE_TYPING = ["leave", "save"];
const REPEATING = ["up", "down", "previousSpan", "nextSpan"]; // A key held down decides nothing.

/** Shift alone makes a capital, so Caps Lock changes no key's meaning. */
function nameOf(event) {
  const letter = /^[a-z]$/i.test(event.key);
  if ((event.ctrlKey && !event.altKey) || event.metaKey) return `Ctrl+${event.shiftKey ? "Shift+" : ""}${letter ? event.key.toUpperCase() : event.key}`;
  if (event.altKey && (letter || event.key in ARROWS)) return "";
  if (letter) return event.shiftKey ? event.key.toUpperCase() : event.key.toLowerCase();
  return event.shiftKey && event.key in ARROWS ? "" : (ARROWS[event.key] ?? event.key);
}

addEventListener("keydown", (event) => {
  const command = COMMANDS[nameOf(event)];
  const typing = event.target.matches("input, textarea, select") || state.editing;
  if (!command || event.isComposing || document.querySelector("dialog[open]")) return;
  const nothingTyped = event.target === byId("search") && !event.target.value;
  if (typing && !WHILE_TYPING.includes(command) && !(nothingTyped && ["undo", "redo"].includes(command))) return;
  event.preventDefault();
  if (!event.repeat || REPEATING.includes(command)) commands[command]();
});

addEventListener("click", (event) => {
  const target = event.target.closest("[data-do]");
  if (!target) return;
  // After a click among the codes, keys must reach them, and Enter must not repeat the click.
  if (event.detail && target.closest("#coding")) byId("codes").focus({ preventScroll: true });
  commands[target.dataset.do](target.dataset.key, target, event);
});

// A click among the codes leaves the words that are selected in the note selected.
byId("codes").addEventListener("mousedown", (event) => event.target.closest(".code") && event.preventDefault());

commands.help = () => byId("keys").showModal();
commands.leave = () => {
  if (state.editing) return commands.discard();
  commands.drawer(false);
  byId("codes").focus();
};

const lines = KEYS.flatMap(([text, keys]) => [html("dt", {}, Object.keys(keys).map((key) => html("kbd", {}, key))), html("dd", {}, text)]);
show(byId("keys").querySelector("dl"), lines);

const HINTS = {
  worklist: { "↑↓": "admission", "↵": "open", "→": "to the codes", "a–z": "find an id" },
  search: { "↑↓": "match", "↵": "add", "Shift ↵": "neighbours", Esc: "to the codes" },
  codes: { "↑↓": "choose", "→": "evidence", a: "accept", r: "reject", d: "done", n: "next" },
};

function hint() {
  const keys = HINTS[document.activeElement.closest("#worklist, #search")?.id ?? "codes"];
  show(byId("hint"), Object.entries(keys).map(([key, text]) => html("span", {}, html("kbd", {}, key), ` ${text}`)));
}

addEventListener("focusin", hint);
hint();
