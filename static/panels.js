// Fills each panel when it comes into view. A kind with a script of its own puts its subclass of Panel in Panel.kinds.
"use strict";

const make = (tag, className = "", textContent = "") => Object.assign(document.createElement(tag), { className, textContent });

class Panel {
  static kinds = {};
  static all = new Map();
  /** The names in the view that change nothing of what the server gives it. */
  ignores = ["log", "log_x", "ignore_outliers", "smooth", "x", "zoom", "panel", "find", "open", "closed", "part"];

  constructor(figure) {
    this.figure = figure;
    this.body = figure.querySelector(".panel-body");
    this.workspace = figure.closest("[data-workspace]");
    /** What was changed in this panel alone, over what its address has. */
    this.own = new Map();
    this.isStale = !("drawn" in this.body.dataset);
  }

  get url() {
    const url = new URL(this.figure.querySelector(".title").href);
    for (const [name, values] of this.own) {
      url.searchParams.delete(name);
      for (const value of values) url.searchParams.append(name, value);
    }
    return url;
  }

  /** What the server is asked for. A change of it makes the panel stale. */
  get request() {
    const url = this.url;
    for (const name of this.ignores) url.searchParams.delete(name);
    return `${url}${url.search ? "&" : "?"}as=body&${this.workspace?.dataset.lines ?? ""}`;
  }

  /** Change the view: that of the page, or in a report that of this panel. */
  set(name, values) {
    if (this.workspace) return view.set(name, values);
    this.own.set(name, [values].flat().filter((value) => value !== ""));
    this.update();
  }

  update({ hasNews = false } = {}) {
    this.isStale ||= hasNews || this.request !== this.requested;
    // News waits while someone reads values, listens or types.
    const isInUse = () => this.body.querySelector(".u-over:hover, :is(input, select):focus") || [...this.body.querySelectorAll("audio, video")].some((each) => !each.paused);
    if (this.isStale && this.isInView && !(hasNews && isInUse())) this.load();
  }

  /** One request runs at a time, so a slider that is dragged gets as many pictures as the server can give. */
  async load(extra = "") {
    if (this.isLoading && !extra) return;
    const turn = (this.turn = Symbol());
    [this.isStale, this.isLoading, this.requested] = [false, true, this.request];
    try {
      const response = await fetch(this.requested + this.size() + extra);
      if (!response.ok || response.redirected) throw new Error();
      const text = await response.text();
      if (turn !== this.turn) return;
      if (extra) this.adopt(new URLSearchParams(response.headers.get("X-Panel")).get("show"));
      if (text !== this.text) this.show((this.text = text));
    } catch {
      this.text = undefined;
      this.body.replaceChildren(make("p", "banner error", "This panel could not be loaded. Reload the page to try again."));
    } finally {
      if (turn === this.turn) {
        this.isLoading = false;
        this.update();
      }
    }
  }

  size() {
    return "";
  }

  /** Show HTML from the server. A slider in use stays, and a control gets its focus back. */
  show(html) {
    const focused = this.body.contains(document.activeElement) ? document.activeElement : null;
    const fresh = Object.assign(document.createElement("template"), { innerHTML: html }).content;
    prepare(fresh);
    const kept = fresh.querySelector("[data-keep]") && focused?.closest("[data-keep]");
    const scrolled = this.body.querySelector(".table")?.scrollLeft;
    if (kept) fresh.querySelector("[data-keep]").remove();
    for (const node of [...this.body.childNodes]) if (node !== kept) node.remove();
    this.body.append(fresh);
    if (scrolled) this.body.querySelector(".table")?.scrollTo(scrolled, 0);
    const isSame = (each) => (focused.name ? each.name === focused.name : each.textContent === focused.textContent);
    if (focused && !kept) [...this.body.querySelectorAll(focused.tagName)].find(isSame)?.focus({ preventScroll: true });
    this.shown();
  }

  /** The body has new content. */
  shown() {}

  /** Take on the settings that a control in the panel has led to. The address has them if the panel is pinned, or alone. */
  adopt(spec) {
    const old = this.url.searchParams.get("show");
    if ("pinned" in this.figure.dataset) view.set("panel", view.getAll("panel").map((each) => (each === old ? spec : each)));
    if (this.workspace?.matches(".alone")) view.set("show", spec);
    this.own.set("show", [spec]);
    this.original ??= old;
    this.requested = this.request;
    this.showLinks(old);
  }

  showLinks(old = this.original) {
    const [spec] = this.own.get("show") ?? [];
    for (const link of spec ? this.figure.querySelectorAll("figcaption a") : []) {
      const pairs = [...new URLSearchParams(link.search)].map(([name, value]) => [name, value === old ? spec : value]);
      link.search = new URLSearchParams(pairs);
    }
  }

  /** Add the shapes of a canvas to an SVG picture. */
  drawCanvas() {}

  remove() {}
}

document.addEventListener("DOMContentLoaded", () => {
  const panelOf = (element) => Panel.all.get(element.closest?.(".panel"));
  const inView = new IntersectionObserver(
    (entries) => {
      for (const { target, isIntersecting } of entries.filter(({ target }) => Panel.all.has(target))) {
        Object.assign(Panel.all.get(target), { isInView: isIntersecting }).update();
      }
    },
    { rootMargin: "300px" },
  );

  function sync(news) {
    for (const [figure, panel] of Panel.all) {
      if (figure.isConnected && figure.contains(panel.body)) continue;
      panel.remove();
      Panel.all.delete(figure);
      inView.unobserve(figure);
    }
    for (const figure of document.querySelectorAll(".panel[data-kind]")) {
      let panel = Panel.all.get(figure);
      if (panel) {
        panel.showLinks();
        panel.update(news);
        continue;
      }
      Panel.all.set(figure, (panel = new (Panel.kinds[figure.dataset.kind] ?? Panel)(figure)));
      panel.requested = panel.request;
      if (!panel.isStale) panel.shown();
      inView.observe(figure);
    }
  }
  document.addEventListener("refreshed", ({ detail }) => sync(detail));
  document.addEventListener("viewchange", () => queueMicrotask(() => Panel.all.forEach((panel) => panel.update())));
  sync();

  const adjust = (element, pairs) => panelOf(element).load(`&${new URLSearchParams([...pairs].filter(([name]) => name.startsWith("set.")))}`);
  document.addEventListener("click", (event) => {
    const link = event.target.closest("a[data-adjusts]");
    if (!link || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    adjust(link, new URLSearchParams(link.search));
  });
  document.addEventListener("change", ({ target }) => target.matches("[data-adjusts] select") && target.form.requestSubmit());
  document.addEventListener("submit", (event) => {
    if (!event.target.matches("[data-adjusts]")) return;
    event.preventDefault();
    adjust(event.target, new FormData(event.target));
  });
});
