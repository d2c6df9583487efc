// The coder's commands on codes: choosing, deciding, marking evidence, ordering and finishing.

import { change, changeable } from "./admission.js";
import { byId, counted } from "./dom.js";
import { selectedWords } from "./notes.js";
import { announce, notify } from "./notices.js";
import { keyOf, review, rowOf, rows, samePlace, searched, sequence } from "./review.js";
import { commands, state, update } from "./state.js";

let lastDecided = null;

const place = ({ note, start, end }) => ({ note, start, end });

export function choose(key, inView = 0, scrollNotes = true) {
  update({ chosen: key, inView });
  byId("codes").querySelector("[aria-current=true]")?.scrollIntoView({ block: "nearest" });
  byId("sequence").querySelector("[aria-pressed=true]")?.scrollIntoView({ block: "nearest" });
  if (scrollNotes) byId("notes").querySelector(".in-view")?.scrollIntoView({ block: "nearest" });
  const row = rowOf(key);
  if (row) announce(`${row.code} ${row.description}, ${row.verdict}`);
}

/** Accepting keeps the evidence that the code has, or else takes the model's, but for denials. */
function decided(row, verdict, marked = []) {
  let evidence = row.decision?.evidence ?? [];
  const settled = row.verdict === "accepted" && !row.decision.lost;
  if (verdict === "accepted" && !evidence.length && !settled) {
    evidence = row.evidence.filter((span) => span.status !== "denied").map(place);
  }
  const apart = (span) => !marked.some((one) => one.note === span.note && one.start < span.end && span.start < one.end);
  evidence = [...marked, ...evidence.filter(apart)];
  return verdict === "undecided" && !evidence.length ? null : { verdict, evidence, lost: false };
}

/** By key, goes on to the next open code. After the last, none is chosen, so no key decides. */
function decide(verdict, clicked) {
  const row = rowOf(clicked ?? state.chosen);
  if (!row || !changeable()) return;
  const again = clicked && row.verdict === verdict && !row.open;
  const before = rows();
  change({ codes: { [row.key]: decided(row, again ? "undecided" : verdict) } });
  lastDecided = row.key;
  if (clicked || verdict === "undecided") return choose(row.key);
  const at = before.findIndex((one) => one.key === row.key);
  choose([...before.slice(at + 1), ...before.slice(0, at)].find((one) => one.open)?.key ?? null);
}

/** Accepts a code from the search, with these words as its evidence. */
export function addCode(found, words) {
  if (!changeable()) return;
  const key = keyOf(found);
  searched.set(key, found);
  change({ codes: { [key]: decided(rowOf(key) ?? { evidence: [] }, "accepted", words ? [words] : []) } });
  choose(key);
}

export function moveTo(key, position) {
  const keys = sequence().map((row) => row.key);
  if (!keys.includes(key) || position < 0 || position >= keys.length || !changeable()) return;
  change({ order: keys.filter((one) => one !== key).toSpliced(position, 0, key) });
  announce(`${rowOf(key).code} is now ${position ? `number ${position + 1}` : "principal"}`);
}

const positionOf = (key) => sequence().findIndex((row) => row.key === key);

function stepThroughCodes(by) {
  const keys = rows().map((row) => row.key);
  const at = keys.indexOf(state.chosen);
  const first = keys.includes(lastDecided) ? lastDecided : keys[0];
  choose((at < 0 ? first : keys[at + by]) ?? state.chosen);
}

function stepThroughEvidence(by) {
  const count = rowOf(state.chosen)?.spans.length;
  if (count) choose(state.chosen, (state.inView + by + count) % count);
}

Object.assign(commands, {
  choose: (key) => choose(key),
  quote: (key, target) => choose(key, Number(target.dataset.span)),
  down: () => stepThroughCodes(1),
  up: () => stepThroughCodes(-1),
  nextSpan: () => stepThroughEvidence(1),
  previousSpan: () => stepThroughEvidence(-1),
  accept: (key) => decide("accepted", key),
  reject: (key) => decide("rejected", key),
  clear: (key) => decide("undecided", key),
  earlier: () => moveTo(state.chosen, positionOf(state.chosen) - 1),
  later: () => moveTo(state.chosen, positionOf(state.chosen) + 1),

  /** A click on highlighted words chooses their code, or the next one that shares them. */
  highlight(_, target) {
    if (selectedWords()) return;
    const owners = JSON.parse(target.dataset.owners);
    const [key, span] = owners[(owners.findIndex(([key]) => key === state.chosen) + 1) % owners.length];
    choose(key, span, false);
  },

  principal() {
    const row = rowOf(state.chosen);
    if (!row || !changeable()) return;
    const others = sequence().map((one) => one.key).filter((key) => key !== row.key);
    change({ codes: { [row.key]: decided(row, "accepted") }, order: [row.key, ...others] });
    announce(`${row.code} is now principal`);
  },

  mark() {
    const [row, words] = [rowOf(state.chosen), selectedWords()];
    if (!changeable()) return;
    if (!row || !words) return notify("Choose a code and select words in one note, then mark them as its evidence.", "refused");
    change({ codes: { [row.key]: decided(row, "accepted", [words]) } });
    choose(row.key);
  },

  toggleSpan() {
    const row = rowOf(state.chosen);
    const span = row?.spans[state.inView];
    if (!span || row.verdict !== "accepted" || !changeable()) return;
    const others = row.decision.evidence.filter((one) => !samePlace(one, span));
    change({ codes: { [row.key]: { ...row.decision, evidence: span.kept ? others : [place(span), ...others] } } });
    choose(row.key);
  },

  /** Codes that need checking are left for the coder to decide one by one. */
  acceptRest() {
    if (!changeable()) return;
    const rest = rows().filter((row) => row.open && row.group !== "check");
    change({ codes: Object.fromEntries(rest.map((row) => [row.key, decided(row, "accepted")])) });
    choose(rows().find((row) => row.open)?.key ?? null);
  },

  finish() {
    if (!state.sheet || review().done || !changeable()) return;
    const open = rows().filter((row) => row.open);
    if (open.length) {
      choose(open[0].key);
      return notify(`Accept or reject ${counted(open.length, "more code")} before you finish.`, "refused");
    }
    change({ order: sequence().map((row) => row.key), done: true });
    choose(null);
    announce("Finished");
  },

  reopen: () => state.waiting || change({ done: false }),
});
