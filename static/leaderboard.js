// Selecting rows, and the leaderboard's menus.
"use strict";

for (const form of document.querySelectorAll("[data-selection]")) {
  const boxes = [...form.querySelectorAll("[name=c]")];
  const all = form.querySelector("[data-select-all]");
  const show = () => {
    const count = boxes.filter((box) => box.checked).length;
    all.checked = count === boxes.length;
    all.indeterminate = count > 0 && !all.checked;
    form.querySelector("[data-selected]").textContent = count ? `${count} selected` : "Select rows to";
    for (const button of form.querySelectorAll(".selection button")) button.disabled = !count;
  };
  let previous = 0;
  form.addEventListener("click", ({ target, shiftKey }) => {
    const at = boxes.indexOf(target);
    const range = at >= 0 && shiftKey ? boxes.slice(Math.min(at, previous), Math.max(at, previous) + 1) : [];
    for (const box of target === all ? boxes : range) box.checked = target.checked;
    if (at >= 0) previous = at;
    show();
  });
  addEventListener("pageshow", show);
  show();
}

document.querySelector("[data-narrows]")?.addEventListener("input", ({ target }) => {
  for (const label of target.form.querySelectorAll(".check")) {
    label.hidden = !label.textContent.toLowerCase().includes(target.value.trim().toLowerCase());
  }
});

document.querySelector("[data-grouping]")?.addEventListener("change", ({ target }) => {
  if (target.name === "by") target.form.elements.group.value = "params";
});
