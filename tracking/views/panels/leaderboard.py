"""The top of a leaderboard with its verdict, for a report."""

import re
from dataclasses import replace
from html import unescape
from typing import Annotated, ClassVar

from django import forms
from django.template.loader import render_to_string
from django.utils.html import strip_tags
from msgspec import Meta

from protocol.errors import InvalidParameter
from tracking.views import export, tables
from tracking.views.board import PAGE_SIZE, Board
from tracking.views.panels.base import Data, Empty, Panel, Rows
from tracking.views.panels.sweeps import SWEEP_CODE
from tracking.views.source import Source
from tracking.views.winner import winner_of


class Leaderboard(Panel, tag="leaderboard", frozen=True):
    label: ClassVar[str] = "Leaderboard"
    order: ClassVar[int] = 8
    is_wide: ClassVar[bool] = True
    needs_many: ClassVar[bool] = True

    size: Annotated[int, Meta(ge=1, le=PAGE_SIZE)] = 10

    def data(self, source: Source, pixels: int) -> Data:
        board = _board(source, is_paged=True)
        if not board.page:
            raise Empty("No candidate matches.", SWEEP_CODE)
        table = tables.group_table(board) if board.groups else tables.candidate_table(board)
        has_names = not board.groups or board.layout == "parent"
        last = ("Count", True) if board.groups else ("Status", False)
        headings = [*((each.label, each.is_number) for each in table.headings), last]
        rows, csv = [], [["place", "name", *(label for label, _ in headings)]]
        for row in table.rows[: self.size]:
            named = row.parent if row.group else row.candidate
            name = row.short_name if named else "No parent" * has_names
            texts = [
                *map(_text, row.cells),
                f"{len(row.group.members):,}" if row.group else row.candidate.status.title(),
            ]
            rows.append(
                {
                    "place": row.place,
                    "is_provisional": row.is_provisional,
                    "iid": named and named.iid,
                    "name": name,
                    "colour": row.colour,
                    "cells": [(text, is_number) for text, (_, is_number) in zip(texts, headings, strict=True)],
                }
            )
            csv.append([str(row.place or ""), name, *texts])
        verdict = {"board": board, "best": winner_of(board), "project": source.actor.project}
        return {
            "verdict": _text(render_to_string("tracking/parts/verdict_words.html", verdict)),
            "has_names": has_names,
            "headings": headings,
            "rows": rows,
            "total": board.page.paginator.count,
            "csv": csv,
        }

    def all_rows(self, source: Source) -> Rows:
        return export.board_rows(_board(source, is_paged=False))

    def form_fields(self, source: Source) -> dict[str, forms.Field]:
        return {"size": forms.IntegerField(label="Rows", min_value=1, max_value=PAGE_SIZE)}


def _board(source: Source, *, is_paged: bool) -> Board:
    board = source.ranked(replace(source.view, page=""), is_paged=is_paged)
    if board.problem:
        raise InvalidParameter(board.problem)
    return board


def _text(html: str) -> str:
    """Return what the page would say. A report keeps text, never HTML."""
    return re.sub(r"\s+", " ", unescape(strip_tags(html.replace('<span class="suffix"', " <span")))).strip()
