// Calls to the server. The token, like the notes, is kept in this page's memory alone.

import { byId } from "./dom.js";

let token = "";

export async function call(path, body) {
  const headers = { "Content-Type": "application/json" };
  if (token) headers.Authorization = `Bearer ${token}`;
  const request = body ? { method: "POST", headers, body: JSON.stringify(body) } : { headers };
  const response = await fetch(`v1/${path}`, request).catch(() => {
    throw new Error("The server does not answer. Your review is still here, and can be downloaded.");
  });
  if (response.status === 401) {
    await askForToken();
    return call(path, body);
  }
  const answer = await response.json().catch(() => ({}));
  if (!response.ok) throw new Error(answer.detail ?? `The server answered ${response.status}.`);
  return answer;
}

async function askForToken() {
  const dialog = byId("sign-in");
  byId("sign-in-hint").textContent = token ? "That token was refused." : "Ask whoever runs the server.";
  if (!dialog.open) dialog.showModal();
  await new Promise((closed) => dialog.addEventListener("close", closed, { once: true }));
  token = byId("token").value.trim();
}
