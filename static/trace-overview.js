// Draws the charts of traces/views/overview_charts.py as the workspace draws its curves. A point leads to its traces.
"use strict";

Panel.kinds.overview = class extends Panel.kinds.lines {
  /** The page came with all that there is to draw. */
  shown() {
    this.reply = JSON.parse(this.body.querySelector("script").textContent);
    this.draw();
  }

  get settings() {
    return this.reply.settings;
  }

  key(traces) {
    return this.reply.hasKey ? super.key(traces) : [];
  }

  /** A period of one step is a point in time too. */
  drawBars(traces) {
    this.drawLines(traces, this.settings);
  }

  /** A value between two gaps has no line, so it gets a dot. */
  shapes(traces, settings) {
    const shapes = super.shapes(traces, settings);
    for (const { index } of shapes.leading) {
      const [, ys] = shapes.curves[index - 1];
      const alone = ys.flatMap((y, at) => (y !== null && ys[at - 1] == null && ys[at + 1] == null ? [at] : []));
      shapes.series[index].points.filter = (_, __, showsAll) => (showsAll ? null : alone);
    }
    return shapes;
  }

  drawLines(traces, settings) {
    super.drawLines(traces, settings);
    let pressedAt;
    this.plot.over.addEventListener("mousedown", ({ clientX }) => (pressedAt = clientX));
    this.plot.over.addEventListener("click", ({ clientX, offsetX, offsetY }) => Math.abs(clientX - pressedAt) < 4 && this.openTraces(offsetX, offsetY));
  }

  showValues(plot, leading) {
    super.showValues(plot, leading);
    if (!this.tip.hidden) this.tip.firstChild.textContent = `${this.reply.steps[plot.cursor.idx][0]} UTC`;
  }

  /** Go to the traces of the step and the line that are nearest to a place in the plot. */
  openTraces(left, top) {
    const { steps, lines, curves, condition, order } = this.reply;
    const at = this.plot.posToIdx(left);
    const distances = curves[0].map(({ y }) => (y[at] === null ? Infinity : Math.abs(this.plot.valToPos(y[at], "y") - top)));
    const line = lines[distances.indexOf(Math.min(...distances))];
    const [, start, end] = steps[at];
    const q = [`timestamp_ms >= ${start} AND timestamp_ms < ${end}`, line?.condition, condition].filter(Boolean).join(" AND ");
    location.assign(`${this.url.pathname}?${new URLSearchParams({ q, ...(order && { order }) })}`);
  }

  /** A zoom is another period, of the steps that were dragged over. */
  set(_, zoom) {
    if (!zoom) return;
    const [first, last] = zoom.split("~").slice(1).map((seconds) => this.reply.steps[this.plot.valToIdx(+seconds)]);
    const query = new URLSearchParams(location.search);
    query.delete("last");
    query.set("from", new Date(first[1]).toISOString().slice(0, 16));
    query.set("to", new Date(last[2]).toISOString().slice(0, 16));
    location.search = query;
  }
};
