"use strict";
// While a page is changing, asks for it again and swaps the parts that differ. The server has escaped all of it.
const served = new Map([...document.querySelectorAll("[data-live]")].map((part) => [part.id, part.innerHTML]));
const address = location.pathname + location.search;
let hurry = 100; // the first results should be there at once

function isInUse(part) {
  const selection = getSelection();
  return part.querySelector("select:focus, details.menu[open]") || (!selection.isCollapsed && part.contains(selection.anchorNode));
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

async function refresh() {
  const interval = Number(document.body.dataset.poll);
  try {
    if (!document.hidden) {
      const answer = await fetch(address);
      const page = new DOMParser().parseFromString(await answer.text(), "text/html");
      let isBehind = false;
      for (const fresh of page.querySelectorAll("[data-live]")) {
        const part = document.getElementById(fresh.id);
        if (!part || served.get(part.id) === fresh.innerHTML) continue;
        if (isInUse(part)) isBehind = true; else swap(part, fresh);
      }
      document.getElementById("offline").hidden = answer.status < 500 && answer.status !== 401;
      if (!page.body.dataset.poll && !isBehind && answer.status < 500) return;
    }
  } catch {
    document.getElementById("offline").hidden = false;
  }
  hurry *= 1.5;
  setTimeout(refresh, Math.min(interval, hurry));
}

if (document.body.dataset.poll) setTimeout(refresh, hurry);
// Arrow keys change a closed list at every step, so only a pointer's choice is sent at once.
let isPointing = false;
for (const kind of ["pointerdown", "keydown"]) document.addEventListener(kind, () => { isPointing = kind === "pointerdown"; });
document.addEventListener("change", (event) => {
  if (event.target.matches(".filters select") && isPointing) event.target.form.requestSubmit();
});
