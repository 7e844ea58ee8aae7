// Draws curves with uPlot, from the buckets of tracking/views/panels/lines.py.
"use strict";

Panel.kinds.lines = class extends Panel {
  // With one line to each metric, these tell the metrics apart.
  static DASHES = ["", "6 3", "2 2", "9 3 2 3", "12 5"];
  ignores = ["log", "ignore_outliers", "smooth", "step", "panel", "find", "open", "closed", "part"];

  constructor(figure) {
    super(figure);
    this.resized = new ResizeObserver(() => this.plot?.setSize(this.plotSize()));
    this.resized.observe(this.body);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.reply && this.draw());
  }

  size() {
    return `&pixels=${Math.max(this.body.clientWidth, 200)}`;
  }

  plotSize() {
    return { width: this.area.clientWidth, height: this.area.clientHeight };
  }

  /** The panel's own settings, and the view's where it has none. */
  get settings() {
    const [query, own] = [this.url.searchParams, this.reply.settings];
    const [, axis, ...ends] = /^(.+)~([^~]+)~([^~]+)$/.exec(query.get("zoom")) ?? [];
    return {
      ...own,
      log: own.log ?? query.has("log"),
      ignoreOutliers: own.ignoreOutliers ?? query.has("ignore_outliers"),
      smooth: own.smooth ?? (query.get("smooth") > 0 && query.get("smooth") < 1 ? +query.get("smooth") : 0),
      zoom: axis === this.reply.x && +ends[0] < +ends[1] && (+ends[0] > 0 || !own.logX) ? ends.map(Number) : undefined,
    };
  }

  update(news) {
    super.update(news);
    if (this.reply && this.isInView && !this.isLoading && JSON.stringify(this.settings) !== this.drawnWith) this.draw();
  }

  show(text) {
    const reply = JSON.parse(text);
    this.reply = reply.html ? undefined : reply;
    if (this.reply) return this.draw();
    this.clear();
    super.show(reply.html);
  }

  clear() {
    this.plot?.destroy();
    this.plot = null;
  }

  remove() {
    this.clear();
    this.reply = undefined;
    this.resized.disconnect();
  }

  token(name) {
    return getComputedStyle(this.figure).getPropertyValue(name).trim();
  }

  /** A trace is one metric of one line. It has its line's colour, unless that is the only line. */
  traces() {
    const { lines, metrics, curves } = this.reply;
    const every = metrics.flatMap((metric, at) =>
      lines.map((line) => ({
        metric,
        label: metrics.length === 1 ? line.label : lines.length === 1 ? metric : `${line.label} · ${metric}`,
        colour: this.token(`--c${(line.colour + (lines.length === 1 ? at : 0)) % 20}`),
        dash: metrics.length === 1 ? line.dash : lines.length === 1 ? "" : this.constructor.DASHES[at % 5],
        curves: line.members.map((iid) => curves[at][iid]).filter(Boolean),
      })),
    );
    return every.filter((trace) => trace.curves.length);
  }

  draw() {
    const [settings, traces] = [this.settings, this.traces()];
    const all = traces.flatMap((trace) => trace.curves);
    this.drawnWith = JSON.stringify(settings);
    this.clear();
    const isCut = (values) => values.some((each) => each !== null && each <= 0);
    const notes = [
      ...this.reply.notes,
      all.some(({ n }) => n) && "means and extremes",
      all.some(({ marks }) => marks) && "has NaN or ∞",
      all.some(({ abandoned }) => abandoned) && "abandoned part faint",
      all.some(({ x, y, low = y }) => (settings.log && isCut(low)) || (settings.logX && isCut(x))) && "≤ 0 left out",
    ];
    this.area = make("div", "plot");
    const foot = make("div", "plot-notes");
    foot.append(...this.key(traces), make("span", "muted", notes.filter(Boolean).join(" · ")));
    if (this.reply.x.startsWith("metrics.")) foot.append(make("span", "muted axis-name", this.reply.x.slice(8)));
    this.body.replaceChildren(this.area, foot);
    if (!settings.zoom && all.every(({ x, n }) => x.length === 1 && !n)) this.drawBars(traces);
    else this.drawLines(traces, settings);
  }

  /** What tells the metrics apart and, where the page has no legend, the lines. */
  key(traces) {
    const { lines, metrics } = this.reply;
    const entry = (label, colour, dash) => {
      const item = make("span", "sample");
      item.innerHTML = '<svg width="20" height="4" aria-hidden="true"><path d="M0 2h20" stroke-width="2"/></svg>';
      Object.assign(item.querySelector("path").style, { stroke: colour, strokeDasharray: dash });
      item.append(label);
      return item;
    };
    const ofMetrics = metrics.flatMap((metric) => traces.find((trace) => trace.metric === metric) ?? []);
    return [
      ...(this.workspace ? [] : lines.map((line) => entry(line.label, this.token(`--c${line.colour}`), metrics.length > 1 ? "" : line.dash))),
      ...(metrics.length > 1 ? ofMetrics.map((each) => entry(each.metric, lines.length === 1 ? each.colour : this.token("--muted"), each.dash)) : []),
    ];
  }

  drawBars(traces) {
    const means = traces.map((trace) => chartData.band(trace.curves.map(({ y }) => [[0], y]))[0][1][0]);
    const longest = Math.max(...means.map(Math.abs));
    const bars = Object.assign(make("div", "bars"), { tabIndex: 0 });
    chartData.format(means, { isColumn: true }).forEach((text, at) => {
      const bar = make("i");
      bar.style.cssText = `width: ${(100 * Math.abs(means[at])) / longest || 0}%; background: ${traces[at].colour}`;
      bars.append(make("span", "clip", traces[at].label), bar, make("span", "num", text || "NaN or ∞"));
    });
    this.area.append(bars);
  }

  /** Return the curves to plot, with uPlot's series and bands for them, and the traces with their own curves' places. */
  shapes(traces, { smooth, log, logX }) {
    const [curves, series, bands, leading] = [[], [{}], [], []];
    const add = ([xs, ys], options) => {
      const from = logX ? xs.filter((x) => x <= 0).length : 0;
      curves.push([xs.slice(from), ys.slice(from).map((y) => (log && y <= 0 ? null : y))]);
      return series.push({ points: { show: false }, ...options }) - 1;
    };
    for (const trace of traces) {
      const stroke = trace.colour;
      const smoothed = trace.curves.map(({ x, y, n }) => chartData.smooth([x, y], n, smooth));
      let [main] = smoothed;
      for (const { x, y } of trace.curves.flatMap(({ abandoned }) => abandoned ?? [])) add([x, y], { stroke: `${stroke}48`, auto: false });
      if (trace.curves.some(({ n }) => n)) {
        const [top, bottom] = chartData.envelope(trace.curves, this.reply.width);
        // On a log scale, the shade ends at the mean where the values reach zero.
        if (log) bottom[1] = bottom[1].map((y, at) => (y > 0 ? y : chartData.interpolate(main, [bottom[0][at]])[0]));
        const edge = { stroke: `${stroke}${smoothed.length > 1 ? "20" : "40"}`, width: 0.5 };
        bands.push({ series: [add(top, edge), add(bottom, edge)], fill: `${stroke}${smoothed.length > 1 ? "0a" : "1c"}` });
      } else if (smooth && smoothed.length === 1) {
        add([trace.curves[0].x, trace.curves[0].y], { stroke: `${stroke}38` });
      }
      if (smoothed.length > 1) {
        const [mean, ...edges] = chartData.band(smoothed, this.reply.width);
        bands.push({ series: edges.map((edge) => add(edge, { stroke: "transparent" })), fill: `${stroke}30` });
        main = mean;
      }
      const dash = trace.dash.split(" ").filter(Boolean).map((length) => length * devicePixelRatio);
      leading.push({ trace, index: add(main, { stroke, width: 1.6, dash, points: { show: main[0].length < 12, size: 5, fill: stroke } }) });
    }
    return { curves, series, bands, leading };
  }

  drawLines(traces, settings) {
    const { curves, series, bands, leading } = this.shapes(traces, settings);
    const { zoom, log, logX } = settings;
    const isShown = (x) => !zoom || (zoom[0] <= x && x <= zoom[1]);
    const mains = leading.map(({ index }) => curves[index - 1]).map(([xs, ys]) => ys.filter((y, at) => y !== null && isShown(xs[at])));
    const usual = settings.ignoreOutliers ? chartData.usualRange(mains) : [];
    const yRange = (_, ...found) => {
      const [low, high] = found.map((end, at) => usual[at] ?? end);
      const logRoom = (high / low) ** 0.05 === 1 ? 2 : (high / low) ** 0.05;
      const padded = low === null ? [1, 10] : log ? [low / logRoom, high * logRoom] : uPlot.rangeNum(low, high, 0.1, true);
      const wanted = padded.map((end, at) => (settings.range[at] > 0 || !log ? (settings.range[at] ?? end) : end));
      return wanted[0] < wanted[1] ? wanted : padded;
    };
    const axis = { stroke: this.token("--muted"), font: `11px ${this.token("--sans")}`, ticks: { show: false }, gap: 5 };
    axis.grid = { stroke: this.token("--line"), width: 1 };
    const logAxis = { splits: (_, __, low, high) => chartData.logTicks(low, high), filter: (_, ticks) => ticks };
    const isLeading = (index) => leading.some((each) => each.index === index);
    const xAxis = {
      clock: {},
      time: { values: (_, ticks) => chartData.durations(ticks), incrs: chartData.TIME_STEPS },
    }[this.reply.x] ?? { values: (_, ticks) => chartData.counts(ticks), ...(this.reply.x === "step" && { incrs: chartData.WHOLE_STEPS }) };
    const options = {
      ...this.plotSize(),
      series,
      bands,
      padding: [8, 16, 0, 0],
      legend: { show: false },
      ...(settings.timeZone && { tzDate: (seconds) => uPlot.tzDate(new Date(1000 * seconds), settings.timeZone) }),
      scales: {
        x: { time: this.reply.x === "clock", ...(logX && { distr: 3, range: (_, low, high) => (low < high ? [low, high] : [1, 10]) }), ...(zoom && { range: zoom }) },
        y: { range: yRange, ...(log && { distr: 3 }) },
      },
      axes: [
        { ...axis, size: this.reply.x === "clock" ? 38 : 24, space: 70, ...xAxis, ...(logX && logAxis) },
        { ...axis, size: 54, values: (_, ticks) => chartData.counts(ticks), ...(log && logAxis) },
      ],
      cursor: {
        y: false,
        drag: { setScale: false, dist: 4 },
        points: { size: 6 },
        dataIdx: ({ data }, index, at) => (!index ? at : isLeading(index) ? chartData.nearest(data[0], data[index], at) : null),
        bind: { dblclick: () => () => this.set("zoom", "") },
      },
      hooks: {
        draw: [(plot) => this.drawMarks(plot, traces)],
        setCursor: [(plot) => this.showValues(plot, leading)],
        setSelect: [
          (plot) => {
            const { left, width } = plot.select;
            const ends = [left, left + width].map((edge) => +plot.posToVal(edge, "x").toPrecision(this.reply.x === "clock" ? 13 : 9));
            if (ends[0] < ends[1]) setTimeout(() => this.set("zoom", [this.reply.x, ...ends].join("~")));
          },
        ],
      },
    };
    this.tip = Object.assign(make("div", "tip"), { hidden: true });
    this.plot = new uPlot(options, chartData.align(curves), this.area);
    this.plot.over.append(this.tip);
    Object.assign(this.plot.ctx.canvas, { role: "img", ariaLabel: `A chart of ${this.reply.metrics.join(", ")}` });
  }

  /** A small triangle at the top, wherever a line has NaN or infinity. Each is its colour and its place on the axis. */
  marks(traces) {
    const { min, max } = this.plot.scales.x;
    const every = traces.flatMap(({ colour, curves }) =>
      curves.flatMap(({ marks = [], abandoned = [] }) => [...abandoned.flatMap((each) => each.marks ?? []).map((x) => [`${colour}48`, x]), ...marks.map((x) => [colour, x])]),
    );
    return every.filter(([, x]) => min <= x && x <= max);
  }

  drawMarks(plot, traces) {
    const { ctx, bbox } = (this.plot = plot);
    const size = 4 * devicePixelRatio;
    for (const [colour, x] of this.marks(traces)) {
      ctx.fillStyle = colour;
      ctx.fill(new Path2D(`M${plot.valToPos(x, "x", true)} ${bbox.top}l${-size} ${-1.5 * size}h${2 * size}z`));
    }
  }

  showValues({ cursor, data, over }, leading) {
    this.tip.hidden = cursor.idx == null;
    if (this.tip.hidden) return;
    const rows = leading
      .map(({ trace, index }) => ({ trace, y: data[index][cursor.idxs[index]] }))
      .filter(({ y }) => y != null)
      .sort((a, b) => b.y - a.y);
    const [axis, x] = [this.reply.x, data[0][cursor.idx]];
    const places = { step: `Step ${x.toLocaleString("en")}`, time: `After ${chartData.durations([x])}`, clock: new Date(1000 * x).toLocaleString() };
    this.tip.replaceChildren(make("b", "", places[axis] ?? `${axis.slice(8)} ${chartData.format([x])}`));
    chartData.format(rows.map(({ y }) => y), { isColumn: true }).forEach((text, at) => {
      const dot = make("i");
      dot.style.background = rows[at].trace.colour;
      this.tip.append(dot, make("span", "clip", rows[at].trace.label), make("span", "num", text));
    });
    const room = document.documentElement.clientWidth - over.getBoundingClientRect().left - cursor.left;
    const width = this.tip.offsetWidth + 24;
    this.tip.style.left = `${Math.max(room > width ? cursor.left + 12 : cursor.left - width + 12, -60)}px`;
  }

  drawCanvas(add, box) {
    const { plot } = this;
    const { left, top, width, height } = box(plot.over);
    const at = (x, y) => `${plot.valToPos(x, "x").toFixed(1)} ${plot.valToPos(y, "y").toFixed(1)}`;
    const text = { fill: this.token("--muted"), "font-size": 11 };
    plot.axes.forEach(({ _splits: ticks, _values: labels, scale }) =>
      ticks?.forEach((tick, n) => {
        const place = plot.valToPos(tick, scale);
        const d = scale === "x" ? `M${left + place} ${top}v${height}` : `M${left} ${top + place}h${width}`;
        const spot = scale === "x" ? { x: left + place, y: top + height + 16, "text-anchor": "middle" } : { x: left - 5, y: top + place + 4, "text-anchor": "end" };
        add("path", { d, stroke: this.token("--line") });
        add("text", { ...text, ...spot }).textContent = labels[n] ?? "";
      }),
    );
    const area = add("svg", { x: left, y: top, width, height });
    const points = (index) => plot.data[0].flatMap((x, n) => (plot.data[index][n] === undefined ? [] : plot.data[index][n] === null ? [null] : [at(x, plot.data[index][n])]));
    for (const { series, fill } of plot.bands) {
      const [upper, lower] = series.map((index) => points(index).filter(Boolean));
      if (upper.length) add("path", { d: `M${[...upper, ...lower.reverse()].join("L")}z`, fill: fill() }, area);
    }
    plot.series.forEach((each, index) => {
      const d = index && points(index).map((point, n, all) => (point ? (all[n - 1] ? "L" : "M") + point : "")).join("");
      const dash = each.dash?.map((length) => length / devicePixelRatio).join(" ") || "none";
      if (d) add("path", { d, fill: "none", stroke: each.stroke(), "stroke-width": each.width, "stroke-dasharray": dash }, area);
    });
    for (const [fill, x] of this.marks(this.traces())) add("path", { d: `M${left + plot.valToPos(x, "x")} ${top}l-4-6h8z`, fill });
    if (this.workspace && this.reply.lines.length > 1) return this.reply.lines.map(({ label, colour }) => [label, this.token(`--c${colour}`)]);
  }
};
