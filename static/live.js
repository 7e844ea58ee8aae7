// Keeps a page up to date. It asks the server's pulse, and only if something was logged fetches the page again.
"use strict";

const live = (() => {
  const PAUSE_MS = 5000;
  // A page waits so many times as long as the server took for it, so that many open pages slow down, not the server.
  const PATIENCE = 15;
  let turn;

  /** What someone has opened, typed, ticked or scrolled to stays. So does whatever a script has drawn. */
  const callbacks = {
    beforeNodeMorphed(old) {
      if (!old.matches) return true;
      if (old.matches("[data-holds-when-scrolled]")) return Math.abs(old.scrollTop) < 4;
      if (old.matches("input:not([type=hidden]), textarea")) return false;
      return !old.matches(".panel-body, .menu[open], select:focus, [data-own]");
    },
    beforeAttributeUpdated: (name, element) => !(name === "open" && element.matches("details")),
  };

  /** Bring the page in line with what its address gives now. `hasNews` says that the panels have new data too. */
  async function refresh({ hasNews = false } = {}) {
    const [own, address] = [(turn = Symbol()), location.href];
    const response = await fetch(address);
    if (!response.ok || response.redirected) return false;
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    if (own !== turn) return false;
    if (address !== location.href) return refresh({ hasNews });
    prepare(page);
    const main = document.querySelector("main");
    // A message of what was just done stays until the next page.
    page.querySelector("main").prepend(...[...main.querySelectorAll(":scope > [role=status]")].map((each) => each.cloneNode(true)));
    Idiomorph.morph(main, page.querySelector("main"), { callbacks });
    document.dispatchEvent(new CustomEvent("refreshed", { detail: { hasNews } }));
    return true;
  }

  async function follow() {
    let state = document.querySelector("[data-pulse]").dataset.state;
    for (let pause = PAUSE_MS; ; ) {
      await new Promise((resolve) => setTimeout(resolve, pause));
      if (document.hidden) await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
      if (!getSelection().isCollapsed) continue;
      const began = performance.now();
      try {
        const now = await (await fetch(document.querySelector("[data-pulse]").dataset.pulse)).json();
        if (now !== state && (await refresh({ hasNews: true }))) state = now;
        pause = Math.min(Math.max(PAUSE_MS, PATIENCE * (performance.now() - began)), 60_000);
      } catch {
        // The server is away, or the session has ended.
        pause = Math.min(2 * pause, 60_000);
      }
    }
  }

  if (document.querySelector("[data-pulse]")) follow();
  return { refresh };
})();
