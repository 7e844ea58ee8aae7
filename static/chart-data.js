// The arithmetic behind the charts. A curve is [xs, ys], in order of x; a null y is a gap.
"use strict";

const chartData = {
  /**
   * An exponential moving average over the points, corrected so that it does not start from zero.
   * Each y is the mean of `counts` points, and so is each result: of the average as it passes over them.
   */
  smooth([xs, ys], counts, weight) {
    if (!weight) return [xs, ys];
    let average = 0;
    let seen = 0;
    const next = (y, count) => {
      // How much of the earlier average is left after so many more points.
      const left = (points) => (weight ** points * (1 - weight ** seen)) / (1 - weight ** (seen + points));
      const stride = Math.ceil(Math.min(count, 20 / (1 - weight)) / 64);
      let sum = 0;
      for (let done = 0; done < Math.min(count, 64 * stride); done += stride) {
        const points = Math.min(stride, count - done);
        sum += points * left(done + (points + 1) / 2);
      }
      const mean = y + ((average - y) * sum) / count;
      average = y + (average - y) * left(count);
      seen += count;
      return mean;
    };
    return [xs, ys.map((y, at) => (y === null ? null : next(y, counts?.[at] ?? 1)))];
  },

  /** Three curves: the mean, and one standard deviation above and below it, of the members that reach each x. */
  band(curves, width = 0) {
    // Within one bucket's width, members differ only in where their points happen to lie.
    const every = [...new Set(curves.flatMap(([own]) => own))].sort((a, b) => a - b);
    const bucketOf = (x) => (width ? Math.floor(x / width) : x);
    const xs = every.filter((x, at) => bucketOf(x) !== bucketOf(every[at + 1]));
    const columns = curves.map(([own, ys]) => {
      const inBucket = new Map(own.map((x, at) => [bucketOf(x), ys[at]]));
      return chartData.interpolate([own, ys], xs).map((y, at) => (inBucket.has(bucketOf(xs[at])) ? inBucket.get(bucketOf(xs[at])) : y));
    });
    const lines = [[], [], []];
    xs.forEach((_, at) => {
      const ys = columns.map((column) => column[at]).filter((y) => y !== null);
      const mean = ys.reduce((sum, y) => sum + y, 0) / ys.length;
      const deviation = Math.hypot(...ys.map((y) => y - mean)) / Math.sqrt(ys.length - 1 || 1);
      [mean, mean + deviation, mean - deviation].forEach((y, line) => lines[line].push(ys.length ? y : null));
    });
    return lines.map((ys) => [xs, ys]);
  },

  /** Two curves: the highest and the lowest value that any of the server's curves has in each bucket. */
  envelope(members, width) {
    const buckets = new Map();
    for (const { x, y, low = y, high = y } of members) {
      x.forEach((place, at) => {
        const [, top = -Infinity, bottom = Infinity] = buckets.get(Math.floor(place / width)) ?? [];
        if (y[at] !== null) buckets.set(Math.floor(place / width), [place, Math.max(top, high[at]), Math.min(bottom, low[at])]);
      });
    }
    const rows = [...buckets.values()].sort(([a], [b]) => a - b);
    return [1, 2].map((column) => [rows.map(([place]) => place), rows.map((row) => row[column])]);
  },

  interpolate([xs, ys], targets) {
    let at = 0;
    return targets.map((x) => {
      while (xs[at + 1] <= x) at++;
      if (xs[at] === x) return ys[at];
      if (!(xs[at] < x) || ys[at] === null || ys[at + 1] == null) return null;
      return ys[at] + ((ys[at + 1] - ys[at]) * (x - xs[at])) / (xs[at + 1] - xs[at]);
    });
  },

  /** One column of xs for all curves. */
  align(curves) {
    const table = [[], ...curves.map(() => [])];
    const next = curves.map(() => 0);
    for (;;) {
      const x = Math.min(...curves.map(([xs], index) => xs[next[index]] ?? Infinity));
      if (x === Infinity) return table;
      table[0].push(x);
      curves.forEach(([xs, ys], index) => table[index + 1].push(xs[next[index]] === x ? ys[next[index]++] : undefined));
    }
  },

  /** The index nearest to `at` where the column has a point, or null if its curve does not reach that far. */
  nearest(xs, column, at) {
    let [before, after] = [at, at];
    while (before >= 0 && column[before] === undefined) before--;
    while (after < xs.length && column[after] === undefined) after++;
    if (before < 0 || after === xs.length) return null;
    return xs[at] - xs[before] <= xs[after] - xs[at] ? before : after;
  },

  /** As few digits as keep these numbers apart. In a column they keep their zeros and all their whole digits. */
  format(values, { isColumn = false } = {}) {
    const isPadded = isColumn && values.some((value) => value % 1);
    const text = (value, digits) => {
      if (value == null) return "";
      const rounded = Number(value.toPrecision(digits));
      const isPlain = rounded === 0 || (Math.abs(rounded) >= 1e-3 && Math.abs(rounded) < 1e7);
      if (!isPlain) return rounded.toExponential(isPadded ? digits - 1 : undefined);
      if (isColumn && Math.abs(value) >= 10 ** digits) return Math.round(value).toLocaleString("en");
      return rounded.toLocaleString("en", { minimumSignificantDigits: isPadded && value ? digits : 1 });
    };
    for (let digits = 4; ; digits++) {
      const texts = values.map((value) => text(value, digits));
      if (digits >= 9 || new Set(texts).size === new Set(values).size) return texts;
    }
  },
};
