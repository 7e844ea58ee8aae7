"""What Chromium draws agrees with the same figures from all points, to a pixel."""

import random
from bisect import bisect_left
from functools import partial
from itertools import accumulate

import numpy as np
import pytest

pytestmark = pytest.mark.once

STEPS = 100_000
SERIES = """
import random
def values(key, seed):
    chance, steps = random.Random(f"{key}{seed}"), range(100_000)
    if key == "hit":
        return [float(chance.random() < (0.05, 0.95)[(step // 30_000 + seed) % 2]) for step in steps]
    return [float("nan") if step % 20_000 == 777 else chance.expovariate(1 + seed + step / 50_000) for step in steps]
"""
SEED = """
from projects.actors import Actor
from projects.selectors import get_project
from tests.support.factories import add_candidate
from tracking.series.fold import fold_all
for seed in range(3):
    metrics = {key: values(key, seed) for key in ("hit", "loss")}
    add_candidate(Actor.operator(get_project(%d)), f"seed {seed}", metrics, {"seed": seed})
fold_all()
"""
# Keeps each plot, with what it was given.
SPY = """
Object.defineProperty(window, "plots", { value: {} });
document.addEventListener("DOMContentLoaded", () => {
  const titleOf = (area) => area.closest(".panel").querySelector(".title").textContent;
  const construct = (Plot, given) => (plots[titleOf(given[2])] = new Plot(...given));
  uPlot = new Proxy(uPlot, { construct });
}, { capture: true });
"""
DRAWN = """(key) => {
  const { data, series, bands, scales, over } = plots[key];
  const isShown = ([x, y]) => y != null && x >= scales.x.min && x <= scales.x.max;
  const curve = (at) => data[0].map((x, n) => [x, data[at][n]]).filter(isShown);
  return {
    lines: series.flatMap((each, at) => (each.width === 1.6 ? [curve(at)] : [])),
    bands: bands.map((band) => band.series.map(curve)),
    pixel: (scales.y.max - scales.y.min) / over.clientHeight,
    stepsPerPixel: (scales.x.max - scales.x.min) / over.clientWidth,
  };
}"""


def smoothed(values, weight):
    """Return the steps that have a number, and the moving average at each."""
    steps = [step for step, value in enumerate(values) if value == value]
    sums = accumulate((values[step] for step in steps), lambda total, value: total * weight + value)
    return steps, [total * (1 - weight) / (1 - weight**count) for count, total in enumerate(sums, 1)]


def around(curve, x, width):
    steps, values = curve
    start = int(x) // width * width
    return values[bisect_left(steps, start) : bisect_left(steps, start + width)]


def assert_within_a_pixel(drawn, figure, curves, width, pixel, is_smoothed):
    """Each point has the figure of the members' means in its bucket.

    A moving average also depends on the order within a bucket. It may be any value of the true line in there.
    """
    for x, y in drawn:
        members = np.array([around(curve, x, width) for curve in curves])
        true = [figure(members.mean(axis=1)), *(figure(members) if is_smoothed else ())]
        assert min(true) - pixel <= y <= max(true) + pixel, x


def test_the_line_the_smoothing_the_band_and_the_extremes_are_true_at_every_zoom(live, browser):
    live.instance.shell(SERIES + SEED % live.id)
    exec(SERIES, made := {"random": random})
    every = {key: [made["values"](key, seed) for seed in range(3)] for key in ("hit", "loss")}
    page = browser.page
    browser.sign_in(live.instance.url)
    page.add_init_script(SPY)

    for weight in (0, 0.9, 0.99, 0.9999):
        true = {key: [smoothed(values, weight) for values in members] for key, members in every.items()}
        for zoom in ("", "step~25000~41000", "step~59900~60100"):
            page.goto(
                f"{live.instance.url}/{live.path}/-/ml/experiments/0/charts?group=seeds&smooth={weight}&zoom={zoom}"
            )
            page.wait_for_function("() => plots.hit && plots.loss")
            for key, curves in true.items():
                drawn = page.evaluate(DRAWN, key)
                [line], [*envelope, (upper, _)] = drawn["lines"], drawn["bands"]
                width = round(line[2][0] - line[1][0])
                assert width <= max(2 * drawn["stepsPerPixel"], 1)
                deviations = [(x, top - y) for (_, top), (x, y) in zip(upper, line, strict=True)]
                for shown, figure in (line, partial(np.mean, axis=0)), (deviations, partial(np.std, axis=0, ddof=1)):
                    assert_within_a_pixel(shown, figure, curves, width, drawn["pixel"], weight > 0)
                for edge, pick in zip(*envelope, (max, min), strict=True):
                    raw = [(range(STEPS), values) for values in every[key]]
                    extremes = [pick(v for curve in raw for v in around(curve, x, width) if v == v) for x, _ in edge]
                    assert [y for _, y in edge] == pytest.approx(extremes, abs=drawn["pixel"])
    assert "has NaN or ∞" in page.locator(".panel", has_text="loss").inner_text()
