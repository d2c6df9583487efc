// Requests to the server, with the token that it needs and the coder's name.

import { byId } from "./dom.js";

export class Refusal extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }

  /** Whether the same request may succeed later. */
  get passing() {
    return [0, 408, 502, 503, 504].includes(this.status);
  }
}

/** Moves the token from the link into the tab's storage, so that it is in no bookmark or history. */
function takeToken() {
  const given = new URLSearchParams(location.hash.slice(1) || location.search).get("token");
  if (!given) return;
  sessionStorage.setItem("token", given.replace(/[^ -~]/g, ""));
  history.replaceState(null, "", location.pathname);
  byId("sign-in").close("linked");
}

takeToken();
addEventListener("hashchange", takeToken);

/** Shows a dialog until it is answered. */
async function ask(dialog) {
  do {
    dialog.returnValue = "";
    dialog.showModal();
    await new Promise((resolve) => dialog.addEventListener("close", resolve, { once: true }));
  } while (!dialog.returnValue && !dialog.querySelector("form").checkValidity());
}

let signingIn;

async function signIn() {
  const field = byId("token");
  byId("sign-in-hint").textContent = sessionStorage.getItem("token")
    ? "That token is wrong. Open the link that the server printed, or paste its token here."
    : "Open the link that the server printed, or paste its token here.";
  await ask(byId("sign-in"));
  if (field.value) sessionStorage.setItem("token", field.value.trim().replace(/.*[#?]token=/, ""));
  field.value = "";
  signingIn = null;
}

export const coder = () => sessionStorage.getItem("coder");

export async function askName() {
  byId("name").value = coder() ?? localStorage.getItem("coder") ?? "";
  byId("name").select();
  await ask(byId("naming"));
  for (const storage of [sessionStorage, localStorage]) storage.setItem("coder", byId("name").value.trim());
}

/** A body that is not a Blob is sent as JSON. */
export async function request(path, body, method = body ? "POST" : "GET") {
  const token = sessionStorage.getItem("token");
  const raw = body instanceof Blob;
  const headers = { "content-type": raw ? "application/octet-stream" : "application/json" };
  if (token) headers.authorization = `Bearer ${token}`;
  const answer = await fetch(`v1/${path}`, { method, headers, body: raw ? body : JSON.stringify(body) }).catch(unreachable);
  if (answer.ok) return answer;
  if (answer.status === 401) {
    if (token === sessionStorage.getItem("token")) await (signingIn ??= signIn());
    return request(path, body, method);
  }
  const { detail } = await answer.json().catch(() => ({}));
  const messages = { 413: raw ? detail : "That is more text than this server takes at once." };
  throw new Refusal(messages[answer.status] ?? detail ?? `The server answered ${answer.status}.`, answer.status);
}

export const call = async (...details) => (await request(...details)).json().catch(unreachable);

function unreachable() {
  throw new Refusal("The server cannot be reached.", 0);
}
