"""A plain reference for the store of metrics: each series is a set of points."""

import math
from collections import defaultdict

SPELLED = {"NaN": math.nan, "Infinity": math.inf, "-Infinity": -math.inf}


def number(value):
    return SPELLED.get(value, value)


def rank(point):
    """The order in which the last point is the latest. A point is a step, a time and a value as JSON spells it."""
    step, time, value = point
    return step, time, 0 if value == "NaN" else number(value), value == "NaN"


def as_metrics(points):
    return [{"key": key, "step": step, "timestamp": time, "value": value} for key, step, time, value in points]


def history(api, run_id, key, page_size=None):
    points, more = [], {"max_results": page_size} if page_size else {}
    while True:
        reply = api.get("metrics/get-history", run_id=run_id, metric_key=key, **more)
        points += [(each["step"], each["timestamp"], each["value"]) for each in reply.get("metrics", [])]
        if "next_page_token" not in reply:
            return points
        more["page_token"] = reply["next_page_token"]


class Reference:
    def __init__(self):
        self.runs = defaultdict(lambda: defaultdict(set))

    def add(self, run_id, points):
        for key, *point in points:
            self.runs[run_id][key].add(tuple(point))

    def latest(self, run_id):
        return {key: max(points, key=rank) for key, points in self.runs[run_id].items()}

    def extremes(self, run_id, key):
        """Return the minimum, its earliest step, the maximum and its earliest step."""
        numbers = [
            (number(value), step) for step, _, value in sorted(self.runs[run_id][key], key=rank) if value != "NaN"
        ]
        return [each for pick in (min, max) for each in pick(numbers, key=lambda p: p[0], default=(None, None))]

    def assert_agrees(self, api, run_id, page_size=None):
        shown = api.run(run_id)["data"].get("metrics", [])
        assert {m["key"]: (m["step"], m["timestamp"], m["value"]) for m in shown} == self.latest(run_id)
        for key, points in self.runs[run_id].items():
            assert history(api, run_id, key, page_size) == sorted(points, key=lambda point: (point[1], rank(point)))
