import re
from html import unescape

import pytest

from projects.models import Role
from tests.support.costs import call, finish_repricing, log_call
from tests.support.pages import cells_of, html_of, signed_in, submit, text_of
from traces.models import Price
from traces.services import prices

PRICES = "/team/vision/-/settings/prices"
UNDER_WAY = "Stored traces are being priced again"


@pytest.fixture
def maintainer(project):
    return signed_in(project, Role.MAINTAINER)


def test_a_model_without_a_price_is_listed_until_it_gets_one(api, other_api, maintainer):
    for name in "<b>Own</b>", "<b>own</b>", "gpt-4o-mini", None:
        log_call(api, call(name))
    log_call(other_api, call("foreign"))
    assert cells_of(maintainer.get(PRICES))[1:] == [["<b>own</b>", "Set a price"]]

    assert UNDER_WAY in submit(maintainer, f"{PRICES}/new", model="<b>own</b>", input="0.0000001", output="2")
    finish_repricing()

    page = maintainer.get(PRICES)
    assert cells_of(page)[1][:6] == ["<b>own</b>", "Any", "$0.0000001", "$2.00", "As input", "As input"]
    assert UNDER_WAY not in page.text
    assert "without a price" not in page.text


@pytest.mark.parametrize("typed", ["0.15", " $0.15 ", "0,15", ".15", "0,150 $"])
def test_a_rate_may_be_typed_in_the_usual_ways(maintainer, typed):
    submit(maintainer, f"{PRICES}/new", model="own", input=typed, output="0", cache_read="")

    assert Price.objects.get().rates == {"input": 0.15, "output": 0, "cache_read": None, "cache_write": None}


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"input": "1,250"}, "Write this as 1250 or as 1.250."),
        ({"input": "nan"}, "Enter a number"),
        ({"input": "-1"}, "It must be from 0"),
        ({"model": "TAKEN"}, "taken has a price already"),
    ],
)
def test_the_form_names_what_is_wrong(actor, maintainer, fields, words):
    prices.set_price(actor, "taken", input=5, output=5)

    assert words in text_of(submit(maintainer, f"{PRICES}/new", **{"model": "own", "input": 1, "output": 1} | fields))
    assert [(each.model, each.input) for each in Price.objects.all()] == [("taken", 5)]


def test_two_tabs_keep_each_others_changes(actor, maintainer):
    url = f"{PRICES}/{prices.set_price(actor, 'own', input=1, output=2, cache_read=0.5).pk}/edit"
    shown = unescape(re.search(r'name="_shown" value="([^"]+)"', html_of(maintainer.get(url)))[1])
    as_shown = {"_shown": shown, "input": "1.00", "output": "2.00", "cache_read": "0.50", "cache_write": ""}

    submit(maintainer, url, **as_shown | {"input": "3", "cache_read": ""})
    submit(maintainer, url, **as_shown | {"output": "4"})

    assert "changed after you opened the form" in submit(maintainer, url, **as_shown | {"input": "9"})
    assert Price.objects.get().rates == {"input": 3, "output": 4, "cache_read": None, "cache_write": None}
