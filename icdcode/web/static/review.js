// Reads the open admission: the server's sheet, with this tab's unsaved decisions laid over it.

import { outbox } from "./outbox.js";
import { state } from "./state.js";

export const GROUPS = { check: "Check against the note", proposed: "Proposed", withheld: "Withheld", other: "Less likely" };

/** Codes from the search, by key, for the moment until the server's sheet lists them. */
export const searched = new Map();

/** The `status` and `section` of words that a coder has marked, by their place. */
export const statuses = new Map();

export const placeOf = ({ note, start, end }) => JSON.stringify([state.sheet.number, state.sheet.edition, note, start, end]);

export const keyOf = ({ system, code }) => `${system} ${code}`;

export const samePlace = (a, b) => a.note === b.note && a.start === b.start && a.end === b.end;

export function review() {
  const { codes, order, done } = state.sheet.review;
  const now = { codes: { ...codes }, order, done };
  for (const { number, after } of outbox.waiting) {
    if (number === state.sheet.number) Object.assign(now, after, { codes: { ...now.codes, ...after.codes } });
  }
  return now;
}

/** Every code of the admission in its usual order, each with its decision, group and spans. */
function listed() {
  if (!state.sheet) return [];
  const decisions = review().codes;
  const known = new Set(state.sheet.codes.map((code) => code.key));
  const added = Object.keys(decisions)
    .filter((key) => decisions[key] && !known.has(key) && searched.has(key))
    .map((key) => ({ ...searched.get(key), key, probability: null, evidence: [] }));
  return [...state.sheet.codes, ...added].map((code) => {
    const decision = decisions[code.key] ?? null;
    const verdict = decision?.verdict ?? "undecided";
    const flag = code.flag === "lost" && !decision?.lost ? null : code.flag;
    const proposed = code.assigned || code.recorded;
    const rest = proposed || code.probability === null ? "proposed" : code.withheld ? "withheld" : "other";
    const group = code.unsupported || flag ? "check" : rest;
    const open = (proposed && verdict === "undecided") || (verdict === "accepted" && decision.lost);
    return { ...code, decision, verdict, flag, group, open, spans: spansOf(code, decision) };
  });
}

/** The coder's evidence, then the model's. Of an accepted code, only the coder's is `kept`. */
function spansOf(code, decision) {
  const read = (span) => code.evidence.find((one) => samePlace(one, span)) ?? statuses.get(placeOf(span));
  const own = (decision?.evidence ?? []).map((span) => ({ ...read(span), ...span, kept: true }));
  const others = code.evidence.filter((span) => !own.some((one) => samePlace(one, span)));
  return [...own, ...others.map((span) => ({ ...span, kept: decision?.verdict !== "accepted" }))];
}

/** The codes in the order in which they are shown. A decision moves no row. */
export function rows() {
  const all = listed();
  return Object.keys(GROUPS).flatMap((group) => all.filter((row) => row.group === group));
}

export const rowOf = (key) => listed().find((row) => row.key === key);

/** The accepted codes, principal first: in the coder's order, and then in the usual one. */
export function sequence() {
  if (!state.sheet) return [];
  const accepted = listed().filter((row) => row.verdict === "accepted");
  const placed = review().order.flatMap((key) => accepted.filter((row) => row.key === key));
  return [...new Set([...placed, ...accepted])];
}

const characters = new WeakMap();

/** The text between two offsets, which count code points where JavaScript counts UTF-16 units. */
export function slice(note, start, end) {
  if (!characters.has(note)) characters.set(note, /[\ud800-\udfff]/.test(note.text) ? [...note.text] : note.text);
  const part = characters.get(note).slice(start, end);
  return Array.isArray(part) ? part.join("") : part;
}

export function quote({ note: id, start, end }) {
  const note = state.sheet.notes.find((one) => one.id === id);
  return note ? slice(note, start, end) : "";
}
