// How often the team accepts what the model suggests, overall and by code.

import { byId, counted, html, number, percent, show } from "./dom.js";
import { flush } from "./outbox.js";
import { call } from "./server.js";
import { commands } from "./state.js";
import { worklist } from "./worklist.js";

const MOST_ROWS = 1000;
const HEADINGS = ["Code", "Description", "Accepted", "Rejected", "Rate", "Missed"];

commands.rates = async () => {
  show(byId("rated"), html("p", { class: "working" }, "Waiting for the server to save and count…"));
  byId("rates").showModal();
  await flush();
  const answer = await call(`reviews/acceptance${worklist.batch ? `?batch=${worklist.batch}` : ""}`).catch((refusal) => refusal);
  if (!answer.codes) return show(byId("rated"), html("p", { class: "outcome problem" }, answer.message));
  const { rate, accepted, rejected, added, codes } = answer;
  const where = worklist.batches.find((batch) => batch.number === worklist.batch)?.name ?? "all batches";
  const row = (code) => {
    const figures = [number(code.accepted), number(code.rejected), code.rate === null ? "–" : percent(code.rate), number(code.added)];
    return html("tr", {}, html("th", { scope: "row" }, code.code), html("td", {}, code.description), figures.map((figure) => html("td", {}, figure)));
  };
  const caption = `Most rejected first${codes.length > MOST_ROWS ? `: ${number(MOST_ROWS)} of ${number(codes.length)} codes` : ""}`;
  const head = html("thead", {}, html("tr", {}, HEADINGS.map((name) => html("th", { scope: "col" }, name))));
  show(
    byId("rated"),
    html("p", {}, rate !== null && html("strong", {}, percent(rate)), `${number(accepted)} of ${counted(accepted + rejected, "decided suggestion")} accepted, in ${where}.`),
    html("p", { class: "muted" }, `The model missed ${counted(added, "code")}: coders accepted them, and it had not suggested them.`),
    codes.length > 0 && html("table", {}, html("caption", {}, caption), head, html("tbody", {}, codes.slice(0, MOST_ROWS).map(row))),
  );
};
