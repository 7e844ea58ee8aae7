// Saves a panel as SVG or PNG. It redraws what the browser has laid out with plain shapes, which any editor opens.
"use strict";

(() => {
  const SVG = "http://www.w3.org/2000/svg";
  const LEFT_OUT = "form, .menu, .tip, .grip, .sr-only, .pagination a, button, [hidden]";
  const STYLES = ["fill", "fill-opacity", "stroke", "stroke-width", "stroke-opacity", "stroke-dasharray", "vector-effect", "font-size", "font-weight", "overflow", "paint-order", "shape-rendering"];
  const PNG_SCALE = 2;

  function pictureOf(panel) {
    const origin = panel.figure.getBoundingClientRect();
    const look = getComputedStyle(document.body);
    const picture = document.createElementNS(SVG, "svg");
    const add = (tag, attributes, parent = picture) => {
      const element = parent.appendChild(tag.cloneNode ? tag : document.createElementNS(SVG, tag));
      for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
      return element;
    };
    const box = (thing) => {
      const { left, top, width, height } = thing.getBoundingClientRect();
      return { left: left - origin.left, top: top - origin.top, width, height };
    };
    const frame = (element) => (({ left, top, width, height }) => ({ x: left, y: top, width, height }))(box(element));
    let legend = [];

    function drawText(node, { color, fontSize, fontWeight }) {
      const range = new Range();
      const lines = new Map();
      const edge = box(node.parentElement.closest("td, th, p, .title, div"));
      for (const { 0: word, index } of node.data.matchAll(/\S{1,12}\s*/g)) {
        range.setStart(node, index);
        range.setEnd(node, index + word.trimEnd().length);
        const { left, top, width, height } = box(range);
        if (!width || left > edge.left + edge.width || top > edge.top + edge.height - 4) continue;
        if (!lines.has(top)) lines.set(top, add("text", { x: left, y: top + 0.78 * height, fill: color, "font-size": fontSize, "font-weight": fontWeight }));
        lines.get(top).textContent += word;
      }
    }

    function drawSvg(original) {
      const copy = original.cloneNode(true);
      const [originals, copies] = [original, copy].map((each) => [each, ...each.querySelectorAll("*")]);
      copies.forEach((element, at) => {
        const style = getComputedStyle(originals[at]);
        if (element.matches(LEFT_OUT)) element.remove();
        for (const name of ["href", "style", "class", "data-scale"]) element.removeAttribute(name);
        for (const name of STYLES) element.setAttribute(name, style.getPropertyValue(name));
      });
      add(copy, frame(original));
    }

    function drawImage(element) {
      const [width, height] = [element.naturalWidth ?? element.videoWidth, element.naturalHeight ?? element.videoHeight];
      if (!width) return;
      const scale = Math.min((PNG_SCALE * element.clientWidth) / width, (PNG_SCALE * element.clientHeight) / height);
      const canvas = Object.assign(document.createElement("canvas"), { width: width * scale, height: height * scale });
      Object.assign(canvas.getContext("2d"), { imageSmoothingEnabled: !element.matches(".tiny") }).drawImage(element, 0, 0, canvas.width, canvas.height);
      add("image", { ...frame(element), href: canvas.toDataURL() });
    }

    function draw(element) {
      if (element.matches(LEFT_OUT)) return;
      if (element.matches("svg")) return drawSvg(element);
      if (element.matches("img, video")) return drawImage(element);
      if (element.matches(".uplot")) return void (legend = panel.drawCanvas(add, box) ?? []);
      const style = getComputedStyle(element);
      if (style.backgroundColor !== "rgba(0, 0, 0, 0)") add("rect", { ...frame(element), fill: style.backgroundColor, rx: Math.min(parseFloat(style.borderRadius), 4) });
      if (element.matches("td, th")) add("rect", { ...frame(element), height: style.borderTopWidth, fill: style.borderTopColor });
      for (const node of element.childNodes) node.nodeType === Node.TEXT_NODE ? drawText(node, style) : node.matches && draw(node);
    }

    // A table is drawn whole, not as far as it is scrolled.
    const table = panel.body.querySelector(".table");
    if (table) table.style.cssText = "max-height: none; overflow: visible";
    add("rect", { width: "100%", height: "100%", fill: look.backgroundColor });
    draw(panel.figure);
    let { width, height } = panel.figure.getBoundingClientRect();
    width = Math.max(width, (table?.firstElementChild.offsetWidth ?? 0) + 24);
    if (table) table.style.cssText = "";
    const columns = Math.max(Math.floor(width / (40 + 6.5 * Math.max(...legend.map(([label]) => label.length)))), 1);
    legend.forEach(([label, fill], at) => {
      const [x, y] = [16 + ((at % columns) * width) / columns, height + 18 * Math.floor(at / columns)];
      add("rect", { x, y, width: 10, height: 10, rx: 2, fill });
      add("text", { x: x + 15, y: y + 9, fill: look.color, "font-size": 12 }).textContent = label;
    });
    height += legend.length && 18 * Math.ceil(legend.length / columns) + 6;
    add(picture, { width, height, viewBox: `0 0 ${width} ${height}`, "font-family": look.fontFamily }, new DocumentFragment());
    return { text: new XMLSerializer().serializeToString(picture), width, height };
  }

  async function asPng({ text, width, height }) {
    const image = Object.assign(new Image(), { src: `data:image/svg+xml,${encodeURIComponent(text)}` });
    await image.decode();
    const canvas = Object.assign(document.createElement("canvas"), { width: PNG_SCALE * width, height: PNG_SCALE * height });
    canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
    return new Promise((resolve) => canvas.toBlob(resolve));
  }

  document.addEventListener("click", async ({ target }) => {
    const format = target.dataset?.picture;
    if (!format) return;
    target.closest(".menu").open = false;
    const panel = Panel.all.get(target.closest(".panel"));
    const images = [...panel.body.querySelectorAll("img")];
    await Promise.allSettled(images.map((image) => Object.assign(image, { loading: "eager" }).decode()));
    const picture = pictureOf(panel);
    const file = format === "png" ? await asPng(picture) : new Blob([picture.text], { type: "image/svg+xml" });
    const name = panel.figure.querySelector(".title").textContent.replace(/[^\p{L}\p{N}]+/gu, "-").slice(0, 80);
    const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download: `${name}.${format}` });
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  });
})();
