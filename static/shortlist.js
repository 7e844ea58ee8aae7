// Conveniences for every page. Tables, forms and links work without them.
"use strict";

/** Ready what the server has sent: this page, or later a part of it. */
function prepare(root) {
  for (const element of root.querySelectorAll("[data-needs-script]")) element.hidden = false;
  // The server writes UTC, since it does not know the reader's time zone.
  for (const time of root.querySelectorAll("time[datetime]")) time.title = new Date(time.dateTime).toLocaleString();
}
prepare(document);

// On a phone, the open tab may lie beyond the edge.
for (const tab of document.querySelectorAll(":is(.tabs, .sidebar) > [aria-current]")) tab.parentElement.scrollLeft = tab.offsetLeft - 120;

// A form that comes back opens at its first mistake, which may be below the fold.
document.querySelector("form[method=post] [aria-invalid=true]")?.focus();

// Said before the files travel. The server checks it too.
document.querySelector("[data-max-files]")?.addEventListener("change", ({ target }) => {
  target.setCustomValidity(target.files.length > target.dataset.maxFiles ? target.dataset.tooMany : "");
  target.reportValidity();
});

async function copy(button) {
  const source = button.parentElement.querySelector("code");
  const label = (button.dataset.label ??= button.textContent);
  try {
    await navigator.clipboard.writeText(source.textContent);
    button.textContent = "Copied";
  } catch {
    // Browsers offer the clipboard only over HTTPS and on localhost.
    getSelection().selectAllChildren(source);
    button.textContent = document.execCommand("copy") ? "Copied" : "Selected";
  }
  setTimeout(() => (button.textContent = label), 1500);
}

document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-copy]")) copy(target);
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu.contains(target);
});

document.addEventListener("keydown", ({ key }) => {
  const menu = document.querySelector(".menu[open]");
  if (key !== "Escape" || !menu) return;
  menu.open = false;
  menu.querySelector("summary").focus();
});
