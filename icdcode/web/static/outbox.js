// Decisions on their way to the server. They show at once, go in order, and are sent again until
// the server has them. They hold codes and offsets but no text, so the tab's storage can keep them
// through a reload.

import { counted } from "./dom.js";
import { dismiss, notify } from "./notices.js";
import { call } from "./server.js";

const RETRY_MILLISECONDS = 1500;

export const outbox = {
  waiting: JSON.parse(sessionStorage.getItem("outbox") ?? "[]"),
  posted: 0,
  onSaved: () => {},
  onRefused: () => {},
};

let sending = null;

const keep = () => sessionStorage.setItem("outbox", JSON.stringify(outbox.waiting));

export function post(change) {
  outbox.waiting.push(change);
  outbox.posted += 1;
  keep();
  flush();
}

/** Resolves once nothing is waiting. */
export function flush() {
  if (outbox.waiting.length) sending ??= sendAll();
  return sending;
}

async function sendAll() {
  while (outbox.waiting.length) {
    const { number, ...change } = outbox.waiting[0];
    const answer = await call(`reviews/admissions/${number}/changes`, change).catch((refusal) => ({ refusal }));
    if (answer.refusal?.passing) {
      const unsaved = counted(outbox.waiting.length, "change");
      notify(`${answer.refusal.message} Keep this tab open: it will save your ${unsaved} as soon as it can.`, "server");
      await new Promise((resolve) => setTimeout(resolve, RETRY_MILLISECONDS));
      continue;
    }
    dismiss("server");
    outbox.waiting.shift();
    keep();
    if (answer.refusal) outbox.onRefused(number, answer.refusal);
    else outbox.onSaved(answer.admission);
  }
  sending = null;
}
