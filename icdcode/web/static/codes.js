// The list of codes, each with its probability, its evidence and the reviewer's verdict.

import { keyOf } from "./admission.js";
import { byId, classes, html } from "./dom.js";

const MOST_QUOTES = 3; // The chosen code shows them all.

export const percent = (probability) => (probability > 0.99 ? ">99%" : `${Math.round(100 * probability)}%`);

export function badges(code) {
  const badge = (text, kind = "") => html("span", { class: `badge ${kind}` }, text);
  return [
    code.system.endsWith("procedure") && badge("procedure"),
    code.origin === "recorded" && code.assigned && badge("on record"),
    code.origin === "recorded" && !code.assigned && code.in_model !== false && badge("on record, unsupported", "warning"),
    code.in_model === false && badge("not in model"),
  ];
}

function group(row) {
  if (row.assigned) return "Suggested";
  return row.origin ? "Added or on record" : "Less likely";
}

/** `place` is {key, quote}: the chosen code, and which of its spans is in view. */
export function showCodes(admission, place, on) {
  const list = byId("codes");
  const hadFocus = list.contains(document.activeElement);
  const rows = admission.rows;
  const views = rows.flatMap((row, index) => {
    const heading = (index === 0 || group(row) !== group(rows[index - 1])) && html("h3", {}, group(row));
    const chosen = keyOf(row) === place.key;
    const view = codeView(row, chosen ? place.quote : null, on);
    view.tabIndex = chosen || (index === 0 && !place.key) ? 0 : -1;
    return heading ? [heading, view] : [view];
  });
  const waiting = admission.answered !== admission.edits;
  const hint = admission.blank ? "Codes appear here as you type, each with the words behind it." : "No code is suggested.";
  list.replaceChildren(...(views.length ? views : [html("p", { class: "muted" }, waiting && !admission.blank ? "Reading…" : hint)]));
  list.setAttribute("aria-busy", waiting);
  if (hadFocus) focusCode();
}

export function focusCode() {
  byId("codes").querySelector('[tabindex="0"]')?.focus({ preventScroll: true });
}

export function scrollToCode() {
  byId("codes").querySelector('[aria-current="true"]')?.scrollIntoView({ block: "nearest" });
}

function codeView(row, quoteInView, on) {
  const chosen = quoteInView !== null;
  const button = (attributes, text, act) => {
    const onclick = (event) => {
      event.stopPropagation();
      act();
    };
    return html("button", { ...attributes, tabindex: chosen ? 0 : -1, onclick }, text);
  };
  const verdict = (name, sign, accepted) => {
    const pressed = row.accepted === accepted;
    const attributes = { class: name.toLowerCase(), title: name, "aria-label": `${name} ${row.code}`, "aria-pressed": pressed };
    return button(attributes, sign, () => on.decide(row, pressed ? undefined : accepted));
  };
  // The same words share one button, which steps through the places where they stand.
  const words = row.evidence.map(({ note, start, end }) => note.text.slice(start, end));
  const same = Map.groupBy(words.keys(), (index) => words[index].toLowerCase().replace(/\s+/g, " "));
  const quotes = [...same.values()].map((places) => {
    const at = places.indexOf(quoteInView);
    const count = places.length > 1 ? (at < 0 ? ` ×${places.length}` : ` ${at + 1}/${places.length}`) : "";
    const next = places[(at + 1) % places.length];
    return button({ class: classes({ "in-view": at >= 0 }) }, words[places[0]] + count, () => on.choose(keyOf(row), next));
  });
  const share = row.probability === undefined ? "" : percent(row.probability);
  const probability = html("span", { class: "probability" }, share);
  probability.style.setProperty("--share", `${100 * (row.probability ?? 0)}%`);
  const state = { code: true, accepted: row.accepted, rejected: row.accepted === false, unlikely: !row.assigned };
  const label = [row.code, row.description, share, state.accepted && "accepted", state.rejected && "rejected"];
  return html(
    "div",
    {
      class: classes(state), role: "group", "aria-label": label.filter(Boolean).join(", "),
      "aria-current": chosen, onclick: () => on.choose(keyOf(row)),
    },
    html("span", { class: "number" }, row.code),
    html("span", { class: "description" }, row.description, ...badges(row)),
    probability,
    html("span", { class: "verdict" }, verdict("Accept", "✓", true), verdict("Reject", "✕", false)),
    (row.assigned || row.accepted || chosen) && html("span", { class: "quotes" }, ...(chosen ? quotes : quotes.slice(0, MOST_QUOTES))),
  );
}
