// An admission under review: its notes, the model's answer and the reviewer's verdicts.
//
// The API and the files count code points, and JavaScript counts UTF-16 units. In the page a span
// is {note, start, end}, with the note itself and UTF-16 offsets; it is converted at the borders.

const MOST_UNLIKELY = 5;

export const keyOf = (code) => `${code.system} ${code.code}`;

/** The UTF-16 offsets of the characters that take two units. */
const pairsIn = (text) => Array.from(text.matchAll(/[\ud800-\udbff][\udc00-\udfff]/g), (pair) => pair.index);

export function spanIn(note, { start, end }, pairs = pairsIn(note.text)) {
  const units = (points) => points + pairs.filter((offset, earlier) => offset - earlier < points).length;
  return { note, start: units(start), end: units(end) };
}

export function codePoints({ note, start, end }) {
  const points = (units) => units - pairsIn(note.text.slice(0, units)).length;
  return { start: points(start), end: points(end) };
}

/** How many items two texts or lists share at their start, and then at their end. */
export function commonEnds(one, other) {
  const shorter = Math.min(one.length, other.length);
  let head = 0;
  while (head < shorter && one[head] === other[head]) head++;
  let tail = 0;
  while (tail < shorter - head && one.at(-1 - tail) === other.at(-1 - tail)) tail++;
  return [head, tail];
}

export class Admission {
  /** A note is {id, text, time, kept}; `kept` holds a file's other fields, such as the patient. */
  constructor(id, notes = [{ id, text: "" }]) {
    this.id = id;
    this.notes = notes;
    this.codes = []; // The model's, best first.
    this.steps = []; // Of the running stay.
    this.verdicts = new Map(); // By key: a code, with `accepted`, `origin` and its own evidence.
    this.named = false; // Whether its file gave it an id apart from its note's.
    this.recorded = false; // Whether it came with codes, or was passed as needing none.
    this.edits = 0;
    this.answered = -1; // The number of edits that `codes` reflects.
  }

  get blank() {
    return this.notes.every((note) => !note.text.trim());
  }

  get coded() {
    return this.recorded || this.verdicts.size > 0;
  }

  get reviewed() {
    return this.coded && this.answered === this.edits && !this.undecided.length;
  }

  /** Suggestions, then codes that only the reviewer or the file has, then the unlikely ones. */
  get rows() {
    const listed = this.codes.map((code) => {
      const verdict = this.verdicts.get(keyOf(code));
      const evidence = verdict?.accepted && verdict.evidence ? verdict.evidence : code.evidence;
      return { ...code, evidence, accepted: verdict?.accepted, origin: verdict?.origin };
    });
    const keys = new Set(listed.map(keyOf));
    const unlisted = [...this.verdicts.values()]
      .filter((verdict) => !keys.has(keyOf(verdict)) && (verdict.accepted || verdict.origin))
      .map((verdict) => ({ ...verdict, evidence: verdict.evidence ?? [] }));
    return [
      ...listed.filter((row) => row.assigned),
      ...listed.filter((row) => !row.assigned && row.origin),
      ...unlisted.map((row) => ({ ...row, origin: row.origin ?? "added" })),
      ...listed
        .filter((row) => !row.assigned && !row.origin)
        .filter((row, rank) => rank < MOST_UNLIKELY || row.accepted !== undefined),
    ];
  }

  get undecided() {
    return this.codes.filter((code) => code.assigned && !this.verdicts.has(keyOf(code)));
  }

  get accepted() {
    return [...this.verdicts.values()].filter((verdict) => verdict.accepted);
  }

  /** Records a verdict with the row's evidence; `accepted` of undefined takes the verdict back. */
  decide({ code, system, description, in_model, origin, evidence }, accepted) {
    const verdict = { code, system, description, in_model, origin, evidence, accepted };
    if (accepted === undefined && origin === "recorded") verdict.accepted = true;
    if (verdict.accepted === undefined) this.verdicts.delete(keyOf(verdict));
    else this.verdicts.set(keyOf(verdict), verdict);
  }

  /** Takes the answers about `notes`, which were sent with their positions as ids. */
  answer(steps, notes) {
    const pairs = notes.map((note) => pairsIn(note.text));
    const located = (span) => spanIn(notes[span.note], span, pairs[span.note]);
    this.steps = steps.map((step) => ({ ...step, note: notes[step.after] }));
    this.codes = (steps.at(-1)?.codes ?? []).map((code) => ({ ...code, evidence: code.evidence.map(located) }));
    this.answered = this.edits;
  }

  /** Changes a note. Evidence moves with its words, and goes if they were changed. */
  edit(note, text) {
    const old = note.text;
    const [head, tail] = commonEnds(old, text);
    const shift = text.length - old.length;
    note.text = text;
    this.#moveEvidence((span) => {
      if (span.note !== note || span.end <= head) return [span];
      return span.start < old.length - tail ? [] : [{ note, start: span.start + shift, end: span.end + shift }];
    });
  }

  addNote() {
    let number = this.notes.length + 1;
    while (this.notes.some((note) => note.id === `${this.id}-${number}`)) number++;
    this.notes.push({ id: `${this.id}-${number}`, text: "", kept: { ...this.shared } });
    this.edits++;
  }

  /** What every note of an admission must agree on. */
  get shared() {
    const { patient, split } = this.notes[0].kept ?? {};
    return { patient, split };
  }

  removeNote(note) {
    this.notes = this.notes.filter((other) => other !== note);
    this.#moveEvidence((span) => (span.note === note ? [] : [span]));
  }

  #moveEvidence(move) {
    for (const code of [...this.codes, ...this.verdicts.values()]) code.evidence = code.evidence?.flatMap(move);
    this.edits++;
  }
}
