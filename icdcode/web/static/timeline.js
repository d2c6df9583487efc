// The plot of a stay: each code's probability after each note.

import { keyOf } from "./admission.js";
import { percent } from "./codes.js";
import { byId, classes, svg } from "./dom.js";

const MARGIN = { left: 40, right: 92, top: 12, bottom: 24 };
const LABEL_HEIGHT = 12;
const TICK_WIDTH = 96;
const MOST_LINES = 10;

export function showTimeline({ steps, codes }, chosenKey, threshold, choose) {
  byId("timeline").hidden = steps.length < 2;
  if (steps.length < 2) return;
  const plot = byId("plot");
  const { width, height } = plot.getBoundingClientRect();
  const [right, bottom] = [width - MARGIN.right, height - MARGIN.bottom];
  const x = (step) => MARGIN.left + ((right - MARGIN.left) * step) / (steps.length - 1);
  const y = (probability) => bottom - (bottom - MARGIN.top) * probability;
  const rule = (level, kind) => svg("line", { class: kind, x1: MARGIN.left, x2: right, y1: y(level), y2: y(level) });
  const level = (value) => svg("text", { x: MARGIN.left - 8, y: y(value) + 4, "text-anchor": "end" }, `${Math.round(100 * value)}%`);

  const every = Math.ceil((steps.length - 1) / Math.max(1, Math.floor((right - MARGIN.left) / TICK_WIDTH)));
  const ticks = steps.flatMap(({ note, time }, step) => {
    if (step % every) return [];
    const label = time?.slice(5, 16).replace("T", " ") || note.id.slice(0, 14);
    return [
      svg("line", { class: "grid", x1: x(step), x2: x(step), y1: y(0), y2: y(1) }),
      svg("text", { x: x(step), y: height - 6, "text-anchor": "middle" }, label),
    ];
  });

  const series = courses(steps, codes, chosenKey);
  let labelY = 0;
  const lines = series.map(({ key, code, points }, index) => {
    // Labels keep the order of the lines' ends, and move apart where they would overlap.
    const lowest = bottom - (series.length - 1 - index) * LABEL_HEIGHT;
    labelY = Math.min(Math.max(y(points.at(-1).probability), labelY + LABEL_HEIGHT), lowest);
    const dots = points.map((point, step) =>
      svg(
        "circle",
        { class: classes({ assigned: point.assigned }), cx: x(step), cy: y(point.probability), r: 2.5 },
        svg("title", {}, `${code.code} ${code.description}: ${point.code ? percent(point.probability) : "not listed"}`),
      ),
    );
    return svg(
      "g",
      { class: classes({ series: true, chosen: key === chosenKey }), onclick: () => choose(key) },
      svg("polyline", { points: points.map((point, step) => `${x(step)},${y(point.probability)}`).join(" ") }),
      ...dots,
      svg("line", { x1: right + 5, y1: y(points.at(-1).probability), x2: right + 22, y2: labelY }),
      svg("text", { x: right + 26, y: labelY + 4 }, code.code.slice(0, 10)),
    );
  });
  lines.sort((a, b) => a.classList.contains("chosen") - b.classList.contains("chosen"));

  const levels = Math.abs(threshold - 0.5) < 0.4 ? [0, threshold, 1] : [0, 1];
  plot.replaceChildren(rule(0, "grid"), rule(1, "grid"), rule(threshold, "threshold"), ...levels.map(level), ...ticks, ...lines);
  const first = ({ code, points }) => `${code.code} from note ${points.findIndex((point) => point.assigned) + 1}`;
  const assigned = series.filter(({ points }) => points.some((point) => point.assigned));
  plot.setAttribute("aria-label", `Codes assigned through the stay: ${assigned.map(first).join(", ")}`);
}

/** The chosen code and those ever assigned, highest end first. An unlisted code is drawn at 0. */
function courses(steps, lastCodes, chosenKey) {
  const listed = steps.map((step) => new Map(step.codes.map((code) => [keyOf(code), code])));
  const all = [...lastCodes, ...steps.flatMap((step) => step.codes)];
  const wanted = [...all.filter((code) => keyOf(code) === chosenKey), ...all.filter((code) => code.assigned)];
  return [...new Map(wanted.map((code) => [keyOf(code), code]))]
    .slice(0, MOST_LINES)
    .map(([key, code]) => ({ key, code, points: listed.map((step) => step.get(key) ?? { probability: 0 }) }))
    .sort((a, b) => b.points.at(-1).probability - a.points.at(-1).probability || a.key.localeCompare(b.key));
}
