// Draws the charts of tracking/parts/charts.html. Each loads when it comes into view. The settings live in the URL.
"use strict";

(() => {
  const root = document.querySelector("[data-charts]");
  if (!root) return;
  const REFRESH_MS = 5000;
  const form = root.querySelector("form");
  const controls = form.elements;
  const lines = [...root.querySelectorAll(".legend input")].map((box) => ({
    box,
    label: box.parentElement.textContent.trim(),
    members: box.value.split(","),
    dash: box.dataset.dash.split(" ").filter(Boolean).map((length) => length * devicePixelRatio),
  }));
  const token = (name, element = root) => getComputedStyle(element).getPropertyValue(name).trim();
  const colourOf = (line) => token("--series", line.box);
  const isAveraged = (reply) => Object.values(reply?.curves ?? {}).some(({ n }) => n);
  const make = (tag, className, textContent = "") => Object.assign(document.createElement(tag), { className, textContent });

  const query = new URLSearchParams(location.search);
  controls.x.value = query.get("x") === "time" ? "time" : "step";
  controls.log.checked = query.has("log");
  // The slider counts nines, since a long run needs 0.9999 where a short one needs 0.9.
  const smoothing = () => +(1 - 10 ** -controls.smooth.value).toFixed(Math.ceil(controls.smooth.value) + 2);
  controls.smooth.value = -Math.log10(1 - query.get("smooth")) || 0;
  controls.find.value = query.get("find") ?? "";
  for (const line of lines) line.box.checked = !query.getAll("hide").includes(line.members[0]);
  /** The axis, and the two ends on it. All charts on that axis share it. */
  let zoom = /^(step|time)~([^~]+)~([^~]+)$/.exec(query.get("zoom"))?.slice(1).map((part, at) => (at ? +part : part));
  if (!(zoom?.[1] < zoom?.[2])) zoom = undefined;
  const resetZoom = Object.assign(make("button", "small", "Reset the zoom"), { type: "button", onclick: () => zoomTo() });
  form.append(resetZoom);

  class Chart {
    constructor(figure) {
      this.figure = figure;
      this.area = figure.querySelector(".plot");
      this.note = figure.querySelector("figcaption").appendChild(make("span", "muted small"));
      this.isStale = true;
    }

    async load() {
      this.isStale = false;
      const members = lines.filter((line) => line.box.checked).flatMap((line) => line.members);
      const pixels = Math.max(this.area.clientWidth, 200);
      const wanted = new URLSearchParams({ metric: this.figure.dataset.metric, c: members, x: controls.x.value, pixels });
      const get = async () => (await fetch(`${root.dataset.charts}?${wanted}`)).json();
      const turn = (this.turn = Symbol());
      this.isLoading = true;
      try {
        let reply = await get();
        if (isAveraged(reply) && zoom?.[0] === reply.x) {
          ["x", "from", "to"].forEach((name, at) => wanted.set(name, zoom[at]));
          reply = await get();
        }
        if (turn !== this.turn) return;
        const isSame = JSON.stringify(reply) === JSON.stringify(this.reply);
        this.reply = reply;
        if (!isSame) this.draw();
      } catch {
        this.reply = undefined;
        this.note.textContent = "could not be loaded";
        if (!this.area.firstChild) this.area.append(make("p", "help", "Reload the page to try again."));
      } finally {
        this.isLoading = false;
      }
    }

    draw() {
      if (!this.reply) return;
      const { curves, x, damaged } = this.reply;
      const shown = lines
        .map((line) => ({ ...line, curves: line.members.map((iid) => curves[iid]).filter(Boolean) }))
        .filter((line) => line.box.checked && line.curves.length);
      this.plot?.destroy();
      this.plot = null;
      this.area.replaceChildren();
      const all = shown.flatMap((line) => line.curves);
      const notes = [x !== controls.x.value && "by time: it has no steps", all.some(({ n }) => n) && "means, with extremes shaded"];
      if (all.some(({ marks }) => marks)) notes.push("has NaN or ∞");
      if (controls.log.checked && all.some(({ y, low = y }) => low.some((each) => each !== null && each <= 0))) notes.push("≤ 0 left out");
      if (damaged.length) notes.push(`damaged in #${damaged.join(", #")}`);
      this.note.textContent = notes.filter(Boolean).join(" · ");
      if (!zoom && all.every(({ x, n }) => x.length === 1 && !n)) this.drawBars(shown);
      else this.drawLines(shown);
    }

    drawBars(shown) {
      const means = shown.map((line) => chartData.band(line.curves.map(({ y }) => [[0], y]))[0][1][0]);
      const longest = Math.max(...means.map(Math.abs));
      const bars = Object.assign(make("div", "bars"), { tabIndex: 0 });
      chartData.format(means, { isColumn: true }).forEach((text, at) => {
        const bar = make("i", "");
        bar.style.cssText = `width: ${(100 * Math.abs(means[at])) / longest || 0}%; background: ${colourOf(shown[at])}`;
        bars.append(make("span", "clip", shown[at].label), bar, make("span", "num", text || "NaN or ∞"));
      });
      this.area.append(bars);
    }

    drawLines(shown) {
      const [weight, isLog, byTime] = [smoothing(), controls.log.checked, this.reply.x === "time"];
      const [curves, series, bands, leading] = [[], [{}], [], []];
      const add = ([xs, ys], options) => {
        curves.push([xs, isLog ? ys.map((y) => (y > 0 ? y : null)) : ys]);
        return series.push({ points: { show: false }, ...options }) - 1;
      };
      for (const line of shown) {
        const stroke = colourOf(line);
        const shade = (edges, fill) => bands.push({ series: edges.map((edge) => add(edge, { stroke: "transparent" })), fill });
        const smoothed = line.curves.map(({ x, y, n }) => chartData.smooth([x, y], n, weight));
        let [main] = smoothed;
        if (line.curves.some(({ n }) => n)) {
          const [top, bottom] = chartData.envelope(line.curves, this.reply.width);
          // On a log scale, the shade ends at the mean where the values reach zero.
          if (isLog) bottom[1] = bottom[1].map((y, at) => (y > 0 ? y : chartData.interpolate(main, [bottom[0][at]])[0]));
          const edge = { stroke: `${stroke}${smoothed.length > 1 ? "20" : "40"}`, width: 0.5 };
          bands.push({ series: [add(top, edge), add(bottom, edge)], fill: `${stroke}${smoothed.length > 1 ? "0a" : "1c"}` });
        } else if (weight && smoothed.length === 1) {
          add([line.curves[0].x, line.curves[0].y], { stroke: `${stroke}38` });
        }
        if (smoothed.length > 1) {
          const [mean, ...edges] = chartData.band(smoothed, this.reply.width);
          shade(edges, `${stroke}30`);
          main = mean;
        }
        const points = { show: main[0].length < 12, size: 5, fill: stroke };
        leading.push({ line, index: add(main, { stroke, width: 1.6, dash: line.dash, points }) });
      }
      const axis = { stroke: token("--muted"), font: `11px ${token("--sans")}`, ticks: { show: false }, gap: 5 };
      axis.grid = { stroke: token("--line"), width: 1 };
      const unit = (texts) => texts.map((text) => (byTime ? `${text} s` : text));
      const isLeading = (index) => leading.some((each) => each.index === index);
      const options = {
        ...this.size(),
        series,
        bands,
        padding: [8, 16, 0, 0],
        legend: { show: false },
        scales: {
          x: { time: false, ...(zoom?.[0] === this.reply.x && { range: zoom.slice(1) }) },
          y: isLog ? { distr: 3, range: (_, low, high) => (low ? uPlot.rangeLog(low, high, 10, false) : [1, 10]) } : {},
        },
        axes: [
          { ...axis, size: 24, space: 70, values: (_, ticks) => unit(chartData.format(ticks)) },
          { ...axis, size: 54, values: (_, ticks) => chartData.format(ticks) },
        ],
        cursor: {
          y: false,
          drag: { setScale: false, dist: 4 },
          points: { size: 6 },
          dataIdx: ({ data }, index, at) => (!index ? at : isLeading(index) ? chartData.nearest(data[0], data[index], at) : null),
          bind: { dblclick: () => () => zoomTo() },
        },
        hooks: {
          draw: [(plot) => this.drawMarks(plot, shown)],
          setCursor: [(plot) => this.showValues(plot, leading)],
          setSelect: [
            (plot) => {
              const { left, width } = plot.select;
              const ends = [left, left + width].map((edge) => +plot.posToVal(edge, "x").toPrecision(9));
              if (ends[0] < ends[1]) setTimeout(() => zoomTo([this.reply.x, ...ends]));
            },
          ],
        },
      };
      this.tip = Object.assign(make("div", "tip"), { hidden: true });
      this.plot = new uPlot(options, chartData.align(curves), this.area);
      this.plot.over.append(this.tip);
      Object.assign(this.plot.ctx.canvas, { role: "img", ariaLabel: `A chart of ${this.figure.dataset.metric}` });
    }

    /** A small triangle at the top, wherever a line has NaN or infinity. */
    drawMarks(plot, shown) {
      const { ctx, bbox } = plot;
      const size = 4 * devicePixelRatio;
      for (const line of shown) {
        ctx.beginPath();
        for (const x of line.curves.flatMap(({ marks }) => marks ?? [])) {
          const left = plot.valToPos(x, "x", true);
          if (left < bbox.left - 1 || left > bbox.left + bbox.width + 1) continue;
          ctx.moveTo(left - size, bbox.top - 1.5 * size);
          ctx.lineTo(left + size, bbox.top - 1.5 * size);
          ctx.lineTo(left, bbox.top);
        }
        ctx.fillStyle = colourOf(line);
        ctx.fill();
      }
    }

    showValues({ cursor, data, over }, leading) {
      this.tip.hidden = cursor.idx == null;
      if (this.tip.hidden) return;
      const rows = leading
        .map(({ line, index }) => ({ line, y: data[index][cursor.idxs[index]] }))
        .filter(({ y }) => y != null)
        .sort((a, b) => b.y - a.y);
      const x = data[0][cursor.idx].toLocaleString("en");
      this.tip.replaceChildren(make("b", "", this.reply.x === "time" ? `After ${x} s` : `Step ${x}`));
      chartData.format(rows.map(({ y }) => y), { isColumn: true }).forEach((text, at) => {
        const dot = make("i", "");
        dot.style.background = colourOf(rows[at].line);
        this.tip.append(dot, make("span", "clip", rows[at].line.label), make("span", "num", text));
      });
      const room = document.documentElement.clientWidth - over.getBoundingClientRect().left - cursor.left;
      const width = this.tip.offsetWidth + 24;
      this.tip.style.left = `${Math.max(room > width ? cursor.left + 12 : cursor.left - width + 12, -60)}px`;
    }

    size() {
      return { width: this.area.clientWidth, height: this.area.clientHeight };
    }
  }

  const charts = new Map([...root.querySelectorAll("[data-metric]")].map((figure) => [figure, new Chart(figure)]));

  /** `reload` says which charts need other points. Those out of view wait until they are seen. */
  function update(reload = () => false) {
    for (const chart of charts.values()) {
      chart.figure.hidden = !chart.figure.dataset.metric.toLowerCase().includes(controls.find.value.trim().toLowerCase());
      chart.isStale ||= reload(chart);
      chart.draw();
      if (chart.isStale && chart.isInView) chart.load();
    }
    resetZoom.hidden = !zoom;
    form.querySelector("output").value = smoothing();
  }

  function remember() {
    const url = new URL(location);
    const settings = {
      x: controls.x.value === "time" && "time",
      log: controls.log.checked && 1,
      smooth: smoothing(),
      find: controls.find.value,
      zoom: zoom?.join("~"),
    };
    for (const name of [...Object.keys(settings), "hide"]) url.searchParams.delete(name);
    for (const [name, value] of Object.entries(settings)) if (value) url.searchParams.set(name, value);
    for (const line of lines) if (!line.box.checked) url.searchParams.append("hide", line.members[0]);
    history.replaceState(null, "", url);
  }

  function zoomTo(range) {
    zoom = range;
    update(() => true);
    remember();
  }

  const inView = new IntersectionObserver(
    (entries) => {
      for (const { target, isIntersecting } of entries) {
        const chart = charts.get(target);
        chart.isInView = isIntersecting;
        if (isIntersecting && chart.isStale) chart.load();
      }
    },
    { rootMargin: "200px" },
  );
  const resized = new ResizeObserver((entries) => {
    for (const chart of entries.map(({ target }) => charts.get(target))) chart.plot?.setSize(chart.size());
  });
  for (const figure of charts.keys()) [inView, resized].forEach((observer) => observer.observe(figure));

  root.addEventListener("input", ({ target }) => (target === controls.x ? zoomTo() : update(() => target.matches(".legend *"))));
  root.addEventListener("change", remember);
  form.addEventListener("submit", (event) => event.preventDefault());
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => update());
  update();

  if ("live" in root.dataset) {
    setInterval(() => {
      const running = [...charts.values()].filter((chart) => chart.reply?.running !== false);
      root.querySelector("[data-live-badge]").hidden = !running.some((chart) => chart.isInView);
      for (const chart of document.hidden ? [] : running) {
        chart.isStale = true;
        // Not under the pointer, where someone is reading values or dragging.
        if (chart.isInView && !chart.isLoading && !chart.area.matches(":hover")) chart.load();
      }
    }, REFRESH_MS);
  }
})();
