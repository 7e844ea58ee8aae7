"""Table cells for users' text. A param is shown as it was logged, and a long one is cut where it is like the others."""

from collections.abc import Sequence
from html import escape
from itertools import accumulate, pairwise
from os.path import commonprefix

from web.numbers import MISSING

TEXT_WIDTH, NAME_WIDTH = 28, 36
COLOURS = 20


def colour_of(iid: int) -> int:
    """Return the number of a candidate's colour, which is the same on every page."""
    return (iid - 1) % COLOURS


def shorten_apart(texts: Sequence[str], width: int = TEXT_WIDTH) -> list[str]:
    """Cut the texts that are longer than `width`. Each keeps its two ends, and the places where it leaves another."""
    distinct = sorted(set(texts))
    shared = [len(commonprefix(pair)) for pair in pairwise(distinct)]  # noqa: RUF071
    short = {}
    for at, text in enumerate(distinct):
        # In sorted order, two texts share as much as the least alike neighbours between them.
        forks = {*accumulate(shared[at:], min), *accumulate(reversed(shared[:at]), min)}
        short[text] = text if len(text) <= width else _cut(text, forks, width)
    return [short[text] for text in texts]


def text_cells(texts: Sequence[str | None], classes: Sequence[str] = ()) -> list[str]:
    """Return a cell for each text, with the CSS classes given for it. A cut one has more of it as its title."""
    cells = []
    shortened = shorten_apart([text or "" for text in texts])
    for text, short, own in zip(texts, shortened, classes or [""] * len(texts), strict=True):
        if text is None:
            cells.append(f'<td class="{own} muted">{MISSING}</td>')
        else:
            title = "" if short == text else f' title="{escape(text[:500])}"'
            cells.append(f'<td class="{own} nowrap"{title}>{escape(short)}</td>')
    return cells


def stand_in_cell(text: str, classes: str) -> str:
    """Return the cell of a metric that has no value at the objective's best point, and shows its last."""
    return f'<td class="{classes} muted" title="Its last value: it has none at the best point"><i>{text}</i></td>'


def _cut(text: str, forks: set[int], width: int) -> str:
    end, around = width // 3, width // 6
    kept = {*range(end), *range(len(text) - end, len(text))}
    for fork in forks - kept:
        kept.update(range(max(fork - around, 0), min(fork + around + 1, len(text))))
    # What room is left goes to the two ends.
    spare = max(width - 1 - len(kept), 0) // 2
    kept.update(range(end + spare), range(len(text) - end - spare, len(text)))
    return "".join(("" if at == 0 or at - 1 in kept else "…") + text[at] for at in sorted(kept))
