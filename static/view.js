// Keeps the settings of the charts in the address, and in every link and form that carries the view on.
"use strict";

const view = (() => {
  const root = () => document.querySelector("[data-workspace]");
  const changed = new Set();
  // The page may have taken some of its view from the experiment's default one.
  let query = new URLSearchParams(root()?.dataset.workspace);

  /** Return the address with new values for a name, if it had the view's old ones. Otherwise it is there to change them. */
  function carried(address, name, old, values) {
    const url = new URL(address, location);
    if (String(url.searchParams.getAll(name)) !== String(old)) return address;
    url.searchParams.delete(name);
    for (const value of values) url.searchParams.append(name, value);
    return (address.startsWith("?") ? "" : url.pathname) + (url.search || "?") + url.hash;
  }

  /** Give a name some values, or none, and tell the panels. */
  function set(name, values) {
    values = [values].flat().filter((value) => value !== undefined && value !== "").map(String);
    const old = query.getAll(name);
    query.delete(name);
    for (const value of values) query.append(name, value);
    changed.add(name);
    remember();
    for (const link of document.querySelectorAll("main a:is([href^='?'], [data-view])")) {
      // A panel's own address has no use for the other panels.
      if (name !== "panel" || !link.search.includes("show=") || link.search.includes("next=")) {
        link.setAttribute("href", carried(link.getAttribute("href"), name, old, values));
      }
    }
    for (const field of document.querySelectorAll("main [name=next]")) field.value = carried(field.value, name, old, values);
    document.dispatchEvent(new CustomEvent("viewchange", { detail: name }));
  }

  let timer;
  /** Browsers allow only so many changes of the address in a second, and a slider makes more. */
  function remember() {
    const write = () => history.replaceState(null, "", `?${String(query) || "view=0"}`);
    if (!timer) write();
    clearTimeout(timer);
    timer = setTimeout(() => ((timer = undefined), write()), 200);
  }

  /** Have the server lay the page out again for the view as it is now. */
  function refresh() {
    timer = clearTimeout(timer);
    remember();
    return live.refresh();
  }

  function showControls() {
    const slider = document.querySelector("[data-smoothing]");
    if (!slider) return;
    // The slider counts nines, since a long run needs 0.9999 where a short one needs 0.9.
    if (slider !== document.activeElement) slider.value = -Math.log10(1 - query.get("smooth")) || 0;
    slider.ariaValueText = slider.nextElementSibling.textContent = query.get("smooth") ?? "0";
    document.querySelector("[data-unzoom]").hidden = !query.has("zoom");
  }

  let typing;
  document.addEventListener("input", ({ target }) => {
    if (target.matches("[data-smoothing]")) {
      set("smooth", +(1 - 10 ** -target.value).toFixed(Math.ceil(target.value) + 2) || "");
    } else if (target.matches("[data-sets]")) {
      const value = target.type === "checkbox" ? (target.checked ? 1 : "") : target.value;
      if (target.dataset.sets === "x") set("zoom", "");
      set(target.dataset.sets, value);
    } else if (target.matches("[data-line]")) {
      const others = query.getAll("hide").filter((id) => id !== target.value);
      set("hide", target.checked ? others : [...others, target.value]);
    } else if (target.matches("[data-finder] input")) {
      clearTimeout(typing);
      typing = setTimeout(() => target.form.requestSubmit(), 250);
    }
  });

  document.addEventListener("click", (event) => {
    if (event.target.matches("[data-unzoom]")) set("zoom", "");
    const link = event.target.closest("a[data-in-place]");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    const wanted = new URLSearchParams(link.search);
    const section = link.hash && document.querySelector(link.hash);
    for (const name of ["open", "closed", "part"]) set(name, wanted.getAll(name));
    refresh().then(() => section && section.scrollIntoView());
  });

  document.addEventListener("submit", (event) => {
    const form = event.target;
    if (form.matches("[data-finder]")) {
      event.preventDefault();
      set("part", "");
      set("find", form.elements.find.value.trim());
      refresh();
    } else if (form.method === "get" && !form.closest(".panel")) {
      for (const name of changed) {
        for (const field of [...form.elements].filter((each) => each.name === name && each.type === "hidden")) field.remove();
        for (const value of query.getAll(name)) form.append(Object.assign(document.createElement("input"), { type: "hidden", name, value }));
      }
    }
  });

  for (const name of ["viewchange", "refreshed"]) document.addEventListener(name, showControls);
  document.addEventListener("refreshed", () => timer || (query = new URLSearchParams(root()?.dataset.workspace)));
  showControls();
  return { set, refresh, getAll: (name) => query.getAll(name) };
})();
