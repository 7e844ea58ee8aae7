"""A trace's spans as a tree, each with its place on the time axis."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any, NamedTuple

from django.core.paginator import Paginator

from traces.models import Trace
from traces.views.excerpts import truncated

PAGE_SIZE = 200
MAX_INDENT = 10
MIN_BAR_PERCENT = 1.5
_COLOURS = {"LLM": 4, "CHAT_MODEL": 4, "AGENT": 0, "CHAIN": 0, "TOOL": 1, "RETRIEVER": 2, "RERANKER": 2, "EMBEDDING": 5}


class Node(NamedTuple):
    pk: int
    eid: str
    parent_eid: str
    start_ns: int
    end_ns: int | None


@dataclass
class Row:
    eid: str
    depth: int
    name: str
    type: str
    has_failed: bool
    milliseconds: float | None
    left: str
    width: str

    @property
    def indent(self) -> range:
        return range(min(self.depth, MAX_INDENT))

    @property
    def colour(self) -> int:
        return _COLOURS.get(self.type, 8)


class Waterfall:
    """A trace's spans in tree order. Only ids and times are read of all, and the rest for one page of them."""

    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        nodes = [Node(*row) for row in trace.spans.order_by("start_ns", "pk").values_list(*Node._fields)]
        self._tree = _depth_first(nodes)
        self.start_ns = nodes[0].start_ns if nodes else 0
        self._length_ns = max((max(node.start_ns, node.end_ns or 0) for node in nodes), default=0) - self.start_ns
        self.milliseconds = self._length_ns / 1e6
        self.eids = [node.eid for node, _ in self._tree]

    def page(self, number: str | None, selected: str) -> dict[str, Any]:
        """Return the context for the page with this number, or else for the page that has the selected span."""
        page = Paginator(self._tree, PAGE_SIZE).get_page(number or self.eids.index(selected) // PAGE_SIZE + 1)
        spans = self._trace.spans.filter(pk__in=[node.pk for node, _ in page])
        about = {pk: rest for pk, *rest in spans.values_list("pk", truncated("name", 200), "type", "status")}
        # A trace that is deleted meanwhile has lost its spans.
        return {
            "page": page,
            "rows": [self._row(node, depth, *about[node.pk]) for node, depth in page if node.pk in about],
        }

    def _row(self, node: Node, depth: int, name: str, type: str, status: str) -> Row:
        whole = self._length_ns or 1
        end_ns = self.start_ns + whole if node.end_ns is None else node.end_ns
        width = max(100 * (end_ns - node.start_ns) / whole, MIN_BAR_PERCENT)
        left = min(100 * (node.start_ns - self.start_ns) / whole, 100 - width)
        milliseconds = None if node.end_ns is None else (node.end_ns - node.start_ns) / 1e6
        return Row(node.eid, depth, name, type, status == "ERROR", milliseconds, f"{left:.2f}%", f"{width:.2f}%")


def _depth_first(nodes: list[Node]) -> list[tuple[Node, int]]:
    """Return each span with its depth. One whose parent never came is a root, and so is the first of a cycle."""
    known = {node.eid for node in nodes}
    children = defaultdict(list)
    for node in nodes:
        children[node.parent_eid].append(node)
    tree: dict[str, tuple[Node, int]] = {}
    for root in sorted(nodes, key=lambda node: (node.parent_eid in known, bool(node.parent_eid))):
        pending = [(root, 0)]
        while pending:
            node, depth = pending.pop()
            if node.eid not in tree:
                tree[node.eid] = node, depth
                pending += [(child, depth + 1) for child in reversed(children[node.eid])]
    return list(tree.values())
