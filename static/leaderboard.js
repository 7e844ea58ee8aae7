// Selecting rows, and the leaderboard's menus. The listeners are the document's, since a live page replaces its rows.
"use strict";

(() => {
  const boxesOf = (form) => [...form.querySelectorAll("[name=c]")];

  function showSelections() {
    for (const form of document.querySelectorAll("[data-selection]")) {
      const [boxes, all] = [boxesOf(form), form.querySelector("[data-select-all]")];
      const count = boxes.filter((box) => box.checked).length;
      all.checked = count === boxes.length;
      all.indeterminate = count > 0 && !all.checked;
      form.querySelector("[data-selected]").textContent = count ? `${count} selected` : "Select rows to";
      for (const button of form.querySelectorAll(".selection button")) button.disabled = !count;
    }
  }

  let previous = 0;
  document.addEventListener("click", ({ target, shiftKey }) => {
    const form = target.closest("[data-selection]");
    if (!form) return;
    const boxes = boxesOf(form);
    const at = boxes.indexOf(target);
    const range = at >= 0 && shiftKey ? boxes.slice(Math.min(at, previous), Math.max(at, previous) + 1) : [];
    for (const box of target.matches("[data-select-all]") ? boxes : range) box.checked = target.checked;
    if (at >= 0) previous = at;
    showSelections();
  });
  addEventListener("pageshow", showSelections);
  document.addEventListener("refreshed", showSelections);
  showSelections();

  document.addEventListener("input", ({ target }) => {
    for (const label of target.matches("[data-narrows]") ? target.form.querySelectorAll(".check") : []) {
      label.hidden = !label.textContent.toLowerCase().includes(target.value.trim().toLowerCase());
    }
  });

  document.addEventListener("change", ({ target }) => {
    if (target.matches("[data-grouping] [name=by]")) target.form.elements.group.value = "params";
  });
})();
