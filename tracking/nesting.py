"""Walks down from candidates to those that are nested below them."""

from collections.abc import Collection

from django.db.models import QuerySet

from tracking.models import Candidate

# A script that never ends its nested runs makes a chain of thousands, and a page should not take a query for each.
SHOWN_GENERATIONS = 3


def descendants(
    keys: Collection[int], among: QuerySet[Candidate] | None = None, *, generations: int | None = None
) -> dict[int, int]:
    """Return the key of each candidate below these, with that of the nearest of these above it.

    The walk passes only through `among`. Each generation is a query: nested in one, they take cubic time on PostgreSQL
    while its statistics say that the table is empty.
    """
    among = Candidate.objects.all() if among is None else among
    root_of = {key: key for key in keys}
    parents, depth = list(root_of), 0
    while parents and depth != generations:
        pairs = among.filter(parent__in=parents).order_by().values_list("pk", "parent")
        # Two clients that race can make each other's run their parent.
        children = {pk: root_of[parent] for pk, parent in pairs if pk not in root_of}
        root_of |= children
        parents, depth = list(children), depth + 1
    return {key: root for key, root in root_of.items() if key != root}
