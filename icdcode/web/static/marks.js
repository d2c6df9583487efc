// Asks for the status of words that a coder has marked. No decision waits for the answer.

import { placeOf, rows, statuses } from "./review.js";
import { call } from "./server.js";
import { state, update, view } from "./state.js";

view(async () => {
  const unread = rows().flatMap((row) => row.spans.filter((span) => !span.status && !statuses.has(placeOf(span))));
  if (!unread.length) return;
  const places = unread.map(placeOf);
  for (const place of places) statuses.set(place, null);
  const spans = unread.map(({ note, start, end }) => ({ note, start, end }));
  try {
    const answer = await call(`reviews/admissions/${state.sheet.number}/statuses`, { spans });
    places.forEach((place, at) => statuses.set(place, answer.statuses[at]));
    update();
  } catch (refusal) {
    if (refusal.passing) for (const place of places) statuses.delete(place); // To be asked again.
  }
});
