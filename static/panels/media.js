// The sliders of steps, and what a panel says of an image or a sound that cannot be shown.
"use strict";

(() => {
  const panelOf = (element) => Panel.all.get(element.closest(".panel"));

  document.addEventListener("input", ({ target }) => {
    if (!target.matches("[data-stops]")) return;
    const step = (target.form.elements.step.value = target.ariaValueText = target.dataset.stops.split(",")[target.value]);
    // At the end, it follows the steps that come.
    panelOf(target).set("step", target.value === target.max ? "" : step);
  });

  for (const type of ["change", "submit"]) {
    document.addEventListener(type, (event) => {
      const form = event.target.closest(".slider");
      if (!form || event.target.type === "range") return;
      event.preventDefault();
      const [step, slider] = [form.elements.step.value, form.querySelector("[data-stops]")];
      slider.value = slider.dataset.stops.split(",").findLastIndex((stop) => +stop <= +step);
      panelOf(form).set("step", step);
    });
  }

  function explain(element) {
    const what = { IMG: "image", AUDIO: "sound", VIDEO: "video" }[element.tagName];
    element.replaceWith(make("span", "broken", `This ${what} cannot be shown.`));
  }
  // Neither event bubbles.
  document.addEventListener("error", ({ target }) => target.matches?.(".panel :is(img, audio, video)") && explain(target), true);
  // A few pixels that are blown up should stay sharp.
  const sharpen = (image) => image.classList.toggle("tiny", image.naturalWidth < 128);
  document.addEventListener("load", ({ target }) => target.matches?.(".panel img") && sharpen(target), true);
  for (const image of document.querySelectorAll(".panel img")) if (image.complete && image.currentSrc) (image.naturalWidth ? sharpen : explain)(image);
})();
