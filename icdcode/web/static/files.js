// Notes in from text and JSON Lines files, and reviewed notes out as icdcode.train reads them.

import { Admission, codePoints, keyOf, spanIn } from "./admission.js";
import { html } from "./dom.js";
import { call } from "./server.js";

const LARGEST_FILE = 50 * 2 ** 20;

export async function readFile(file) {
  if (/\.(csv|tsv|xlsx?|parquet|gz|zip|pdf|docx?|rtf)$/i.test(file.name)) {
    throw new Error("This page opens plain text and JSON Lines. icdcode.predict reads tables and archives.");
  }
  if (file.size > LARGEST_FILE) throw new Error("It is over 50 MB. Split it, or use icdcode.predict.");
  const bytes = await file.arrayBuffer();
  let text;
  try {
    text = new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new Error("It is not UTF-8 text. Save it as UTF-8.");
  }
  if (/\.(jsonl|ndjson|json)$/i.test(file.name)) return admissionsOf(parseLines(text));
  return admissionsOf([{ id: file.name.replace(/\.[^.]+$/, ""), text }]);
}

function parseLines(text) {
  return text.split("\n").flatMap((line, index) => {
    if (!line.trim()) return [];
    let record;
    try {
      record = JSON.parse(line, longIdsAsText);
    } catch {
      throw new Error(`Line ${index + 1} is not JSON. Put one note on each line.`);
    }
    if (typeof record?.text !== "string") throw new Error(`Line ${index + 1} has no "text".`);
    if (![record.codes ?? [], record.evidence ?? []].every(Array.isArray)) {
      throw new Error(`In line ${index + 1}, "codes" and "evidence" must be lists.`);
    }
    return [{ ...record, id: record.id ?? index + 1 }];
  });
}

const longIdsAsText = (_, value, context) =>
  Number.isInteger(value) && !Number.isSafeInteger(value) ? (context?.source ?? value) : value;

/** Groups records by admission. Their codes start as accepted, in the server's spelling. */
export async function admissionsOf(records) {
  const typed = (code) => (code?.code === undefined ? code : code.system ? { code: code.code, system: code.system } : code.code);
  const spellings = [...new Set(records.flatMap((record) => record.codes ?? []).map((code) => JSON.stringify(typed(code))))];
  const { codes: found } = spellings.length ? await call("codes/lookup", { codes: spellings.map((code) => JSON.parse(code)) }) : {};
  const known = new Map(spellings.map((spelling, index) => [spelling, found[index]]));
  const lookUp = (code) => known.get(JSON.stringify(typed(code)));

  const admissions = new Map();
  for (const [index, { id, text, time, admission: shared, codes, evidence, ...kept }] of records.entries()) {
    const alone = (shared ?? "") === "";
    const group = alone ? index : String(shared);
    if (!admissions.has(group)) admissions.set(group, Object.assign(new Admission(String(alone ? id : shared), []), { named: !alone }));
    const admission = admissions.get(group);
    const note = { id: String(id), text, time: time || undefined, kept };
    admission.notes.push(note);
    admission.recorded ||= Boolean(codes);
    for (const code of (codes ?? []).map(lookUp)) {
      if (!admission.verdicts.has(keyOf(code))) admission.decide({ ...code, origin: "recorded" }, true);
    }
    for (const span of evidence ?? []) {
      const code = lookUp(span) ?? admission.accepted.find((accepted) => accepted.code === span.code);
      const verdict = code && admission.verdicts.get(keyOf(code));
      if (verdict) verdict.evidence = [...(verdict.evidence ?? []), spanIn(note, span)];
    }
  }
  return [...admissions.values()];
}

/** `withSystems` names each code's system, where its spelling alone could mean two codes. */
function recordsOf(admission, withSystems) {
  const named = ({ code, system }) => (withSystems ? { code, system } : { code });
  const grouped = admission.named || admission.notes.length > 1;
  return admission.notes.map((note) => ({
    ...note.kept,
    id: grouped ? note.id : admission.id,
    admission: grouped ? admission.id : undefined,
    time: note.time,
    text: note.text,
    codes: admission.accepted.map((code) => (withSystems ? named(code) : code.code)),
    evidence: admission.accepted.flatMap((code) =>
      (code.evidence ?? []).filter((span) => span.note === note).map((span) => ({ ...named(code), ...codePoints(span) })),
    ),
  }));
}

export function download(admissions, withSystems) {
  const wellFormed = (_, value) => (typeof value === "string" ? value.toWellFormed() : value);
  const records = admissions.flatMap((admission) => recordsOf(admission, withSystems));
  const lines = records.map((record) => `${JSON.stringify(record, wellFormed)}\n`);
  const href = URL.createObjectURL(new Blob(lines, { type: "application/jsonl" }));
  html("a", { href, download: "reviewed.jsonl" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
