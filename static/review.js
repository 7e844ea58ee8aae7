// The keys of a review, and a warning before answers are lost. The form and the links work without this.
"use strict";

{
  const KEYS_OFF = "shortlist.review.keysOff";
  const form = document.querySelector("[data-review] form");
  const question = document.querySelector("[data-keyed]");
  const keySwitch = document.querySelector("[data-keys]");
  const contents = () => (form ? new URLSearchParams(new FormData(form)).toString() : "");
  // A form that came back with a mistake holds answers that are not saved.
  const saved = form?.querySelector(".errorlist, .banner.error") ? null : contents();
  let isSent = false;

  const follow = (relation) => document.querySelector(`[data-walk] a[rel=${relation}]`)?.click();
  const save = () => form?.querySelector("button.primary").click();

  const give = (verdict) => {
    const choice = question?.querySelector(`[type=radio][value=${verdict}]`);
    if (!choice) return;
    choice.checked = true;
    save();
  };

  const actions = {
    j: () => follow("next"),
    k: () => follow("prev"),
    p: () => give("pass"),
    f: () => give("fail"),
    a: () => question?.querySelector("[name^=answer]").focus(),
    r: () => question?.querySelector("[name^=reason]")?.focus(),
  };

  document.addEventListener("keydown", (event) => {
    if (event.isComposing || event.repeat || isSent) return;
    const hasModifier = event.ctrlKey || event.metaKey;
    if (event.key === "Enter" && hasModifier && form?.contains(event.target)) {
      event.preventDefault();
      save();
    } else if (event.target.matches("textarea, select, input:not([type=radio], [type=checkbox])")) {
      if (event.key === "Escape" && keySwitch) event.target.blur();
    } else if (keySwitch?.checked && !hasModifier && !event.altKey && Object.hasOwn(actions, event.key.toLowerCase())) {
      event.preventDefault();
      actions[event.key.toLowerCase()]();
    }
  });

  if (keySwitch) {
    keySwitch.checked = !localStorage.getItem(KEYS_OFF);
    keySwitch.addEventListener("change", () => localStorage.setItem(KEYS_OFF, keySwitch.checked ? "" : "1"));
  }

  // The second half of a double click may land on the next trace's page, and would skip it.
  document.addEventListener("click", (event) => {
    if (event.detail > 1 && event.target.closest("[data-walk] a, [data-review] button")) event.preventDefault();
  });
  form?.addEventListener("submit", () => (isSent = true));
  addEventListener("beforeunload", (event) => {
    if (!isSent && contents() !== saved) event.preventDefault();
  });
  // The browser's Back would bring the form as it was before it was saved.
  addEventListener("pageshow", ({ persisted }) => persisted && isSent && location.reload());
}
