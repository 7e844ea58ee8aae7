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
    if (!width) {
      const xs = [...new Set(members.flatMap(({ x }) => x))].sort((a, b) => a - b);
      return Object.entries({ high: Math.max, low: Math.min }).map(([name, pick]) => {
        const columns = members.map((member) => chartData.interpolate([member.x, member[name] ?? member.y], xs));
        const at = (n) => columns.map((column) => column[n]).filter((y) => y !== null);
        return [xs, xs.map((_, n) => (at(n).length ? pick(...at(n)) : null))];
      });
    }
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

  /** The range of y that holds each curve but for its outliers: what lies far outside its middle eight tenths. */
  usualRange(columns) {
    const ends = columns.flatMap((ys) => {
      const sorted = ys.toSorted((a, b) => a - b);
      const [low, high] = [Math.ceil(0.1 * (ys.length - 1)), Math.floor(0.9 * (ys.length - 1))].map((at) => sorted[at]);
      const usual = ys.length < 5 ? sorted : sorted.filter((y) => y >= low - (high - low) / 2 && y <= high + (high - low) / 2);
      return usual.length ? [usual[0], usual.at(-1)] : [];
    });
    return ends.length ? [Math.min(...ends), Math.max(...ends)] : [];
  },

  WHOLE_STEPS: Array.from({ length: 57 }, (_, at) => [1, 2, 5][at % 3] * 10 ** Math.floor(at / 3)),
  TIME_STEPS: [0.001, 0.01, 0.1, 0.5, ...[1, 60].flatMap((unit) => [1, 2, 5, 10, 15, 30].map((each) => each * unit)), ...[1, 2, 6, 12, 24, 48, 240, 2400, 24e3, 24e5, 24e7].map((each) => each * 3600)],

  /** Up to eight round numbers on a log axis. */
  logTicks(low, high) {
    const first = Math.floor(Math.log10(low));
    const powers = Array.from({ length: Math.floor(Math.log10(high)) - first + 1 }, (_, at) => first + at);
    const ticks = (factors) => powers.flatMap((power) => factors.map((factor) => +`${factor}e${power}`)).filter((tick) => low <= tick && tick <= high);
    const fitting = [[1, 2, 3, 4, 5, 6, 7, 8, 9], [1, 2, 5], [1]].map(ticks).find((each) => each.length <= 8);
    if (!fitting) return ticks([1]).filter((_, at) => at % Math.ceil(powers.length / 8) === 0);
    const digits = 2 - Math.floor(Math.log10((high - low) / high));
    return fitting.length > 2 ? fitting : [0.1, 0.5, 0.9].map((share) => +(low + share * (high - low)).toPrecision(Math.min(digits, 15)));
  },

  /** Ticks of steps or tokens, which get long: 20k and 1.5B, where that is exact. */
  counts(ticks) {
    const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 4 });
    const isRound = ticks.some((tick) => tick >= 1e5) && ticks.every((tick) => tick == null || (+tick.toPrecision(4) === tick && tick < 1e15));
    return isRound ? ticks.map((tick) => (tick == null ? "" : short.format(tick))) : chartData.format(ticks);
  },

  /** Seconds, in the largest unit that suits them all. */
  durations(seconds) {
    const span = seconds.length > 1 ? Math.max(...seconds) - Math.min(...seconds) : seconds[0];
    const [size, unit] = [[86400, "d"], [3600, "h"], [60, "min"]].find(([each]) => span >= 3 * each) ?? [1, "s"];
    return chartData.format(seconds.map((each) => (each == null ? null : each / size))).map((text) => text && `${text} ${unit}`);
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
