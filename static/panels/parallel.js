// Brushing the axes of parallel coordinates. The server has drawn them, and filters by the brushes in the address.
"use strict";

Panel.kinds.parallel = class extends Panel {
  shown() {
    for (const axis of this.body.querySelectorAll("[data-axis]")) {
      const scale = JSON.parse(axis.dataset.scale);
      const band = axis.appendChild(document.createElementNS(axis.namespaceURI, "rect"));
      const drawBand = (low, high) => {
        const [bottom, top] = [low, high].map((place) => Math.min(Math.max(place, -3), 103));
        for (const [name, value] of Object.entries({ class: "brush", x: -7, width: 14, y: `${100 - top}%`, height: `${top - bottom}%` })) band.setAttribute(name, value);
      };
      if (axis.dataset.brush) drawBand(...this.placesOf(scale, JSON.parse(axis.dataset.brush).slice(1)));
      axis.querySelector(".grip")?.addEventListener("pointerdown", (down) => this.drag(down, axis, scale, drawBand));
    }
  }

  drag({ target: grip, clientY, pointerId }, axis, scale, drawBand) {
    const { top, height } = axis.querySelector("line").getBoundingClientRect();
    const span = (y) => [clientY, y].map((each) => 100 - (100 * (each - top)) / height).sort((a, b) => a - b);
    grip.setPointerCapture(pointerId);
    grip.onpointermove = (move) => drawBand(...span(move.clientY));
    grip.onpointerup = (up) => {
      grip.onpointermove = grip.onpointerup = null;
      const picked = Math.abs(up.clientY - clientY) > 3 ? this.valuesOf(scale, span(up.clientY)) : [];
      const others = this.url.searchParams.getAll("brush").filter((each) => !each.startsWith(`[${JSON.stringify(axis.dataset.axis)},`));
      if (!picked.length) drawBand(0, 0);
      this.set("brush", picked.length ? [...others, JSON.stringify([axis.dataset.axis, ...picked])] : others);
      if (!this.workspace) return;
      view.set("page", "");
      view.refresh();
    };
  }

  valuesOf({ texts, ends, log }, [low, high]) {
    if (texts) return texts.filter(([place]) => low <= place && place <= high).map(([, text]) => text);
    // As few digits as put each end within a pixel of where it was.
    return [low, high].map((place) => {
      const scaled = ends[0] + ((ends[1] - ends[0]) * place) / 100;
      const rounded = (digits) => +(log ? 10 ** scaled : scaled).toPrecision(digits);
      const isNear = (digits) => Math.abs(this.placesOf({ ends, log }, [rounded(digits)])[0] - place) < 0.4;
      return rounded([2, 3, 4, 6, 9, 12].find(isNear) ?? 17);
    });
  }

  placesOf({ texts, ends, log }, values) {
    if (!texts) return values.map((value) => (100 * ((log ? Math.log10(value) : value) - ends[0])) / (ends[1] - ends[0]) || 0);
    const places = texts.filter(([, text]) => values.includes(text)).map(([place]) => place);
    return places.length ? [Math.min(...places) - 3, Math.max(...places) + 3] : [0, 0];
  }
};
