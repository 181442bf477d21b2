"use strict";
// Filters the tables, and shows their rows a page at a time. It never makes markup from text.
const PAGE = 50;
const MOST_FOUND = 5;
const HOME = document.body.dataset.home.toLowerCase();

// An address matches whether it is typed with its escapes or without them.
function fold(text) {
  const decoded = text.replace(/(%[0-9a-f]{2})+/gi, (escapes) => {
    try { return decodeURIComponent(escapes); } catch { return escapes; }
  });
  return decoded.normalize().toLowerCase();
}

// The site's own addresses are shown without their origin.
function wordsOf(typed) {
  const words = typed.split(/\s+/).filter(Boolean).map(fold);
  return words.map((word) => (word.startsWith(`${HOME}/`) ? word.slice(HOME.length) : word));
}

const texts = new Map();
function textOf(row, group) {
  if (!texts.has(row)) {
    const drawn = [...row.querySelectorAll("td, li")].map((part) => part.textContent);
    const undrawn = [row.querySelector("a")?.href, row.dataset.pages, group.element.dataset.words];
    texts.set(row, fold([...drawn, ...undrawn].join(" ")));
  }
  return texts.get(row);
}

// Names the pages that made a row match, if they are folded away or not drawn.
function showFound(row, words) {
  const list = row.querySelector(".found");
  if (!list) return;
  const folded = [...row.querySelectorAll(":scope details li")].map((item) => item.textContent);
  const pages = words.length ? [...folded, ...(row.dataset.pages ?? "").split("\n")] : [];
  const found = pages.filter((page) => words.some((word) => fold(page).includes(word))).slice(0, MOST_FOUND);
  list.replaceChildren(...found.map((page) => Object.assign(document.createElement("li"), { textContent: page })));
}

for (const section of document.querySelectorAll("[data-filtered]")) {
  const filters = section.querySelector(".filters");
  if (!filters) continue;
  const [search, choice, output] = filters.children;
  const groups = [...section.querySelectorAll(".group")].map((element) => {
    const more = document.createElement("button");
    element.querySelector("table").after(more);
    const group = { element, more, shown: PAGE, wasOpen: element.open, rows: [...element.querySelector("tbody").rows] };
    more.onclick = () => { group.shown += 10 * PAGE; apply(); };
    return group;
  });
  const apply = (isNewFilter) => {
    const words = wordsOf(search.value);
    let total = 0;
    for (const group of groups) {
      if (isNewFilter) group.shown = PAGE;
      let count = 0;
      for (const row of group.rows) {
        const fits = (!choice.value || row.dataset.kind === choice.value) && words.every((word) => textOf(row, group).includes(word));
        count += fits;
        row.hidden = !fits || count > group.shown;
        if (!row.hidden) showFound(row, words);
      }
      total += count;
      group.element.hidden = !count;
      if (isNewFilter) group.element.open = words.length > 0 || group.wasOpen;
      group.more.hidden = count <= group.shown;
      group.more.textContent = `Show more (${(count - group.shown).toLocaleString("en")} left)`;
    }
    const matches = `${total.toLocaleString("en")} ${total === 1 ? "match" : "matches"}`;
    const { unsearched } = section.dataset;
    output.value = words.length || choice.value ? matches + (unsearched ? `. Not searched: ${unsearched}` : "") : "";
  };
  filters.oninput = () => apply(true);
  filters.hidden = false;
  apply();
}
