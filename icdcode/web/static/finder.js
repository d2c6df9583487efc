// The search box that adds a code.

import { badges } from "./codes.js";
import { byId, html, say } from "./dom.js";
import { call } from "./server.js";

export function startFinder(add) {
  const [input, list] = [byId("search"), byId("matches")];
  let matches = [];
  let active = 0;
  let searching = Promise.resolve();

  function show() {
    const options = matches.map((code, index) =>
      html(
        "li",
        { id: `match-${index}`, role: "option", "aria-selected": index === active, onclick: () => take(code) },
        html("span", { class: "number" }, code.code),
        html("span", { class: "description" }, code.description),
        ...badges(code),
      ),
    );
    list.replaceChildren(...(options.length ? options : [html("li", { class: "muted" }, "No code matches.")]));
    list.hidden = !input.value.trim();
    input.setAttribute("aria-expanded", !list.hidden);
    input.setAttribute("aria-activedescendant", options[active]?.id ?? "");
    options[active]?.scrollIntoView({ block: "nearest" });
  }

  function close() {
    input.value = "";
    matches = [];
    show();
  }

  function take(code) {
    close();
    add(code);
  }

  async function search(query) {
    if (query !== input.value) return;
    const { codes } = await call("codes/search", { query });
    if (query !== input.value) return;
    [matches, active] = [codes, 0];
    show();
  }

  input.addEventListener("input", () => {
    const query = input.value;
    searching = searching.then(() => search(query)).catch((error) => say(error.message));
  });
  input.addEventListener("keydown", async (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && matches.length) {
      event.preventDefault();
      active = (active + step + matches.length) % matches.length;
      show();
    } else if (event.key === "Enter") {
      await searching; // A quick typist means the match for all that was typed.
      if (matches[active]) take(matches[active]);
    }
  });
  input.addEventListener("blur", close);
  list.addEventListener("mousedown", (event) => event.preventDefault()); // Keeps the box focused.
}
