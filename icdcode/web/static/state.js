// What the page is showing, and the commands that buttons and keys call.

export const state = {
  model: null,
  sheet: null, // The open admission, as the server last gave it.
  waiting: "", // What is being waited for, during which the codes shown may be out of date.
  editing: false, // Or "notes", or "new".
  preview: null, // The codes of a new admission as it is typed.
  previewing: false, // Whether those are behind the text.
  chosen: null, // The key of the chosen code.
  inView: 0, // Which of its spans.
  company: {}, // Who else has which admission open.
};

export const commands = {};

const views = [];

/** Registers a function that brings one part of the page up to date. */
export const view = (draw) => views.push(draw);

export function update(changes = {}) {
  Object.assign(state, changes);
  for (const draw of views) draw();
}

let waits = 0;

/** Shows a waiting sign until this work, and any other that has begun, is over. */
export async function waitFor(what, work) {
  waits += 1;
  update({ waiting: what });
  try {
    return await work();
  } finally {
    waits -= 1;
    if (!waits) update({ waiting: "" });
  }
}
