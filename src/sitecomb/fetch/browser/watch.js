// Runs before a page's own scripts, and keeps count of the work that they have left to do.
(() => {
  const QUIET = 40, LONGEST_TIMER = 3000, DEEPEST = 10, LONGEST_CHURN = 1000, LONGEST_POLL = 1000;
  const later = setTimeout.bind(window), now = () => performance.now();
  const timers = new Set(), polls = new Set();
  let requests = 0, chain = { depth: 0, time: 0 }, worked = 0, changed = 0, departures = 0, departed = 0;

  // A long chain of timers, each set by the last, is a clock or an animation, and is not waited for.
  const watchTimers = (start, stop) => {
    const begin = window[start], end = window[stop];
    window[start] = function (callback, delay, ...rest) {
      if (typeof callback !== "function") return begin.call(window, callback, delay, ...rest);
      const own = { depth: chain.depth + 1, time: chain.time + (Number(delay) || 0) };
      const id = begin.call(window, function (...given) {
        if (timers.delete(stop + id)) worked = now();
        chain = own;
        try { return callback.apply(this, given); } finally { chain = { depth: 0, time: 0 }; }
      }, delay, ...rest);
      if (own.depth <= DEEPEST && own.time <= LONGEST_TIMER) timers.add(stop + id);
      if (start === "setInterval" && !(delay > LONGEST_POLL)) polls.add(stop + id);
      return id;
    };
    window[stop] = id => {
      // Time-outs and intervals share their numbers, and either function clears both.
      for (const name of stop.startsWith("clear") ? ["clearTimeout", "clearInterval"] : [stop]) {
        timers.delete(name + id);
        polls.delete(name + id);
      }
      end.call(window, id);
    };
  };
  watchTimers("setTimeout", "clearTimeout");
  watchTimers("setInterval", "clearInterval");
  watchTimers("requestAnimationFrame", "cancelAnimationFrame");
  watchTimers("requestIdleCallback", "cancelIdleCallback");

  // An interval may be looking out for the answer.
  const done = () => { requests--; worked = now(); polls.forEach(each => timers.add(each)); };
  for (const [owner, name] of [[window, "fetch"], [Response.prototype, "json"], [Response.prototype, "text"]]) {
    const call = owner[name];
    owner[name] = function (...given) {
      const promise = call.apply(this, given);
      requests++;
      promise.then(done, done);
      return promise;
    };
  }
  const send = XMLHttpRequest.prototype.send;
  XMLHttpRequest.prototype.send = function (body) {
    send.call(this, body);
    if (this.readyState === 1) { requests++; this.addEventListener("loadend", done, { once: true }); }
  };

  // IndexedDB is at work while a database opens, and until a transaction ends.
  const watchDatabase = (owner, name, endings) => {
    const call = owner[name];
    owner[name] = function (...given) {
      const work = call.apply(this, given);
      requests++;
      new Promise(end => endings.forEach(ending => work.addEventListener(ending, end))).then(done);
      return work;
    };
  };
  watchDatabase(IDBFactory.prototype, "open", ["success", "error"]);
  watchDatabase(IDBDatabase.prototype, "transaction", ["complete", "abort"]);

  // What a Web Worker does cannot be seen from here. So one that was sent a message is at work until it answers. Any
  // other may have set a timer, and is waited for as long as one.
  const workers = new Map();  // each with the time until which it is waited for
  const expect = (worker, time) => workers.has(worker) && workers.set(worker, now() + time);
  window.Worker = class Worker extends window.Worker {
    constructor(...given) {
      super(...given);
      workers.set(this, now() + LONGEST_TIMER);
      this.addEventListener("message", () => expect(this, LONGEST_TIMER));
      this.addEventListener("error", () => expect(this, 0));
    }
    postMessage(...given) { super.postMessage(...given); expect(this, Infinity); }
    terminate() { super.terminate(); workers.delete(this); worked = now(); }
  };
  const awaitsWorker = () => [...workers.values()].some(until => until > now());

  new MutationObserver(() => { changed = now(); })
    .observe(document, { childList: true, characterData: true, subtree: true, attributeFilter: ["href"] });
  window.navigation?.addEventListener("navigate", event => {
    if (event.destination.sameDocument) return;
    queueMicrotask(() => { if (!event.defaultPrevented) { departures++; departed = now(); } });
  });
  delete window.RTCPeerConnection;
  delete window.webkitRTCPeerConnection;

  // What a reader sees: shadow trees stand in their hosts' places, and <noscript> is gone.
  const flatten = (live, copy) => {
    const copies = copy.querySelectorAll("*");
    [...live.querySelectorAll("*")].map((host, n) => [host.shadowRoot, copies[n]]).reverse().forEach(([root, host]) => {
      if (!root) return;
      const inside = host.ownerDocument.createElement("div");
      inside.append(...[...root.childNodes].map(node => host.ownerDocument.importNode(node, true)));
      flatten(root, inside);
      for (const slot of inside.querySelectorAll("slot")) {
        const given = [...host.childNodes].filter(node => (node.slot || "") === slot.name);
        if (given.length) slot.replaceChildren(...given);
      }
      host.replaceChildren(...inside.childNodes);
    });
  };
  const html = (url, leadsTo) => {
    const inert = document.implementation.createHTMLDocument("");
    const copy = inert.importNode(document.documentElement || inert.documentElement, true);
    flatten(document.documentElement || copy, copy);
    copy.querySelectorAll("noscript").forEach(each => each.remove());
    const add = (tag, values) => (copy.querySelector("head") || copy).prepend(Object.assign(inert.createElement(tag), values));
    if (location.href.split("#")[0] !== url) add("base", { href: document.baseURI });
    if (leadsTo) add("meta", { httpEquiv: "refresh", content: `0;url=${leadsTo}` });
    return (document.doctype ? "<!DOCTYPE html>" : "") + copy.outerHTML.toWellFormed();
  };

  // Says whether the page came to rest within that time. Its last request that we know of was `ago`, and we have
  // had `heard` of its attempts to leave.
  const settle = (most, ago, heard) => new Promise(resolve => {
    const began = now();
    const look = () => {
      const isLeaving = departures > heard && now() < departed + LONGEST_TIMER;
      const isWaiting = requests > 0 || timers.size > 0 || awaitsWorker();
      const isBusy = isLeaving || isWaiting || document.readyState !== "complete";
      const work = isBusy ? now() : Math.max(worked, began - ago);
      if (now() - Math.max(work, Math.min(changed, work + LONGEST_CHURN)) >= QUIET) resolve(true);
      else if (now() - began >= most) resolve(false);
      else later(look, QUIET / 2);
    };
    later(look, QUIET);
  });
  Object.defineProperty(window, "__sitecomb", { value: { settle, html } });
})();
