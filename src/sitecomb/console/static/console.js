"use strict";
// While a page is changing, asks for it again and swaps the parts that differ. The server has escaped all of it.
const served = new Map([...document.querySelectorAll("[data-live]")].map((part) => [part.id, part.innerHTML]));
const address = location.pathname + location.search;
const notice = document.getElementById("offline");
const OFFLINE = notice.textContent;
const isProblem = Boolean(document.getElementById("problem"));
let hurry = 100; // the first results should be there at once

function isInUse(part) {
  const selection = getSelection();
  return part.querySelector("select:focus, input:focus, textarea:focus, details.menu[open]") || (!selection.isCollapsed && part.contains(selection.anchorNode));
}

function swap(part, fresh) {
  const stops = "a, button, summary, [tabindex]";
  const focused = [...part.querySelectorAll(stops)].indexOf(document.activeElement);
  const opened = [...part.querySelectorAll("details")].map((details) => details.open);
  served.set(part.id, fresh.innerHTML);
  part.replaceChildren(...fresh.childNodes);
  part.querySelectorAll("details").forEach((details, place) => { details.open = opened[place] ?? false; });
  part.querySelectorAll(stops)[focused]?.focus({ preventScroll: true });
}

async function read(answer) {
  return new DOMParser().parseFromString(await answer.text(), "text/html");
}

function problemIn(page) {
  return (page.getElementById("problem") ?? page.body).textContent;
}

// Returns whether a part was left as it is, because the user is busy with it.
function update(page) {
  let isBehind = false;
  for (const fresh of page.querySelectorAll("[data-live]")) {
    const part = document.getElementById(fresh.id);
    if (!part || served.get(part.id) === fresh.innerHTML) continue;
    if (isInUse(part)) isBehind = true; else swap(part, fresh);
  }
  return isBehind;
}

function warn(text) {
  if (text && notice.textContent !== text) notice.textContent = text;
  notice.hidden = !text || isProblem;
}

// A failed request ends nothing: the database, the console or the project may be back in a moment.
async function refresh() {
  try {
    if (!document.hidden) {
      const answer = await fetch(address);
      const page = await read(answer);
      warn(answer.ok ? "" : problemIn(page));
      if (answer.ok && isProblem) return location.reload();
      if (answer.ok && !update(page) && !page.body.dataset.poll) return;
    }
  } catch {
    warn(OFFLINE);
  }
  // Once a crawl shows results, each further look would only take processor time from it.
  hurry = document.querySelector("#links td") ? Infinity : hurry * 1.5;
  setTimeout(refresh, Math.min(Number(document.body.dataset.poll), hurry));
}

function refuse(form, text) {
  const line = Object.assign(document.createElement("p"), { className: "wrong refusal", textContent: text });
  line.setAttribute("role", "alert");
  form.append(line);
}

// Sends a form once, however often it is clicked. If it is refused, it stays as it was typed and says why.
async function send(form, button) {
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  form.querySelector(".refusal")?.remove();
  try {
    const target = button?.getAttribute("formaction") ?? form.getAttribute("action") ?? address;
    const answer = await fetch(target, { method: "POST", body: new URLSearchParams(new FormData(form, button)) });
    if (answer.ok) location.assign(answer.url); else refuse(form, problemIn(await read(answer)));
  } catch {
    refuse(form, OFFLINE);
  }
  form.ariaBusy = null;
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "post" || form.id === "crawl") return; // that form shows each error beside its field
  event.preventDefault();
  send(form, event.submitter);
});

if (document.body.dataset.poll) setTimeout(refresh, hurry);
// Arrow keys change a closed list at every step, so only a pointer's choice is sent at once.
let isPointing = false;
for (const kind of ["pointerdown", "keydown"]) document.addEventListener(kind, () => { isPointing = kind === "pointerdown"; });
document.addEventListener("change", (event) => {
  if (event.target.matches(".filters select") && isPointing) event.target.form.requestSubmit();
});
