// What a visitor does to see more of a page: scrolling and clicking. It runs before the page's own scripts.
(() => {
  const MOST_STEPS = 60;  // of one scroll; a longer way is taken in longer steps
  const nextFrame = requestAnimationFrame.bind(window);
  // Two frames, since a page hears of a scroll only when the next is drawn.
  const drawn = () => new Promise(done => nextFrame(() => nextFrame(done)));

  // The matches in the document and in its open shadow trees.
  const findAll = (selector, root = document) => {
    const hosts = [...root.querySelectorAll("*")].filter(element => element.shadowRoot);
    return [...root.querySelectorAll(selector), ...hosts.flatMap(host => findAll(selector, host.shadowRoot))];
  };

  const wayLeft = element => element.scrollHeight - element.clientHeight - element.scrollTop;
  const canScroll = element => {
    if (!element.clientHeight || wayLeft(element) < 1) return false;
    return element === document.scrollingElement || /auto|scroll/.test(getComputedStyle(element).overflowY);
  };

  // Takes the page and each inner scroller to its present end, a screen at a time, so that whatever loads on coming
  // into view does. Says whether anything moved.
  const scroll = async () => {
    const trips = findAll("*").filter(canScroll).map(element => ({ element, from: element.scrollTop, way: wayLeft(element) }));
    const screens = trips.map(({ element, way }) => Math.ceil(way / element.clientHeight));
    const steps = Math.min(MOST_STEPS, Math.max(0, ...screens));
    for (let step = 1; step <= steps; step++) {
      for (const { element, from, way } of trips) element.scrollTo({ top: from + way * step / steps, behavior: "instant" });
      await drawn();
    }
    return trips.some(({ element, from }) => Math.abs(element.scrollTop - from) >= 1);
  };

  const seen = new WeakSet();
  let chosen = null;
  const isUsable = element => element.isConnected && element.checkVisibility() && !element.matches(":disabled");
  // Following it would show another page under this one's URL.
  const isRoute = element => /^#(?:!\/?[^/]|\/.)/.test(element.closest("a")?.hash || "");
  const state = () => ({
    size: document.getElementsByTagName("*").length,
    label: chosen.textContent.replace(/\d+/g, ""),  // "12 more" is the same label as "2 more"
    is_usable: isUsable(chosen),
    is_switch: chosen.matches("[aria-expanded], [aria-pressed], [aria-selected], summary, input, label"),
  });

  // Chooses the next match that has not had its turn. Gives the markup of the control that a click on it would work.
  const choose = selector => {
    chosen = findAll(selector).find(element => !seen.has(element) && isUsable(element) && !isRoute(element));
    if (!chosen) return null;
    seen.add(chosen);
    const control = chosen.closest("a, button") || chosen;
    const isSubmit = control.type === "submit" || control.type === "image";
    const method = isSubmit && control.form ? control.formMethod || control.form.getAttribute("method") : "";
    return { html: control.outerHTML, posts_form: /^post$/i.test(method) };
  };

  const click = () => {
    const how = { bubbles: true, cancelable: true, composed: true, view: window };
    for (const name of ["pointerdown", "mousedown", "pointerup", "mouseup", "click"]) {
      chosen.dispatchEvent(new PointerEvent(name, how));
    }
  };
  Object.defineProperty(window, "__sitecombControls", { value: { scroll, choose, state, click } });
})();
