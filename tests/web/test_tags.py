import math
from itertools import combinations

import pytest
from django.template import Context, Template
from hypothesis import given
from hypothesis import strategies as st

from protocol.floats import nearly_equal
from web.numbers import format_column, format_duration, format_number
from web.tags import markdown, when

pytestmark = pytest.mark.once


def test_numbers_are_short():
    values = [0.123456789, 1e-05, 1234567.8, 3.0, 0.0, math.nan, -math.inf]
    assert list(map(format_number, values)) == ["0.1235", "1e-5", "1,234,568", "3", "0", "NaN", "-∞"]


def test_a_column_takes_the_digits_that_it_needs():
    assert format_column([0.120631, 0.120642, 0.5]) == ["0.12063", "0.12064", "0.50000"]
    assert format_column([0.3, 0.1 + 0.2, 0.5]) == ["0.3000", "0.3000", "0.5000"]


@given(st.lists(st.floats(allow_nan=False)))
def test_values_that_differ_never_read_alike(values):
    for (one, text), (other, other_text) in combinations(zip(values, format_column(values), strict=True), 2):
        assert text != other_text or nearly_equal(one, other)


def test_durations_have_two_units_at_most():
    assert list(map(format_duration, [1500, 59_900, 3_700_000, 90_000_000])) == ["1.5s", "1m 0s", "1h 1m", "1d 1h"]


def test_a_time_beyond_the_calendar_is_shown_as_sent():
    assert when(2**62) == str(2**62)
    assert "1 Jan 1970" in when(0)


def test_markdown_keeps_only_web_links():
    html = markdown("# T\n<script>x</script> [a](mailto:a@b.c) [b](/users/sign_out) ![c](https://example.com/c.png)")
    assert "<h2>T</h2>" in html
    assert "<script" not in html
    assert "<img" not in html
    assert html.count("href") == html.count('href="https://example.com/c.png"') == 1


def test_a_snippet_escapes_its_variables_once():
    template = Template("{% load shortlist %}{% snippet %}{{ name }}{% endsnippet %}")
    assert "<code>&lt;b&gt;</code>" in template.render(Context({"name": "<b>"}))


def test_a_long_key_keeps_every_part_and_stays_text():
    def shown(key):
        return Template("{% load shortlist %}{{ key|wrapped }}").render(Context({"key": key}))

    assert shown("val/<b>") == "val/&lt;b&gt;"
    assert ">eval/<wbr>category7/<wbr>average_<wbr>precision&lt;b&gt;<" in shown("eval/category7/average_precision<b>")
    assert f">{'a' * 40}…{'z' * 40}<" in shown("a" * 125 + "z" * 125)
