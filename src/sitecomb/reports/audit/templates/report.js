"use strict";
// Filters the tables, and shows their rows a page at a time. It never makes markup from text.
const PAGE = 50;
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
  const texts = new Map();
  const textOf = (row, group) => {
    if (!texts.has(row)) {
      const parts = [...row.cells].map((cell) => cell.textContent);
      texts.set(row, [...parts, row.querySelector("a").href, group.element.dataset.words ?? ""].join(" ").toLowerCase());
    }
    return texts.get(row);
  };
  const apply = (isNewFilter) => {
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    let total = 0;
    for (const group of groups) {
      if (isNewFilter) group.shown = PAGE;
      let count = 0;
      for (const row of group.rows) {
        const fits = (!choice.value || row.dataset.kind === choice.value) && words.every((word) => textOf(row, group).includes(word));
        count += fits;
        row.hidden = !fits || count > group.shown;
      }
      total += count;
      group.element.hidden = !count;
      if (isNewFilter) group.element.open = words.length > 0 || group.wasOpen;
      group.more.hidden = count <= group.shown;
      group.more.textContent = `Show more (${(count - group.shown).toLocaleString("en")} left)`;
    }
    output.value = words.length || choice.value ? `${total.toLocaleString("en")} ${total === 1 ? "match" : "matches"}` : "";
  };
  filters.oninput = () => apply(true);
  filters.hidden = false;
  apply();
}
