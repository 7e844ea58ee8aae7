"""A project's own prices of models, under Settings."""

import re
from decimal import Decimal
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from projects.actors import Actor
from projects.models import Feature, Role
from protocol.errors import NotFound
from traces import selectors
from traces.models import Price, Repricing
from traces.services import prices
from web.forms import confirm, done, form_page, post_data
from web.pages import project_page

RECENT_TRACES = 200
UNIT = "Prices are in US dollars for a million tokens."
FOLLOWS = "Stored traces of this model are priced again in the background."
MENU: dict[str, Any] = {"section": "projects"}

maintainer_form = project_page(Feature.TRACKING, get=Role.MAINTAINER, post=Role.MAINTAINER)


class RateField(forms.FloatField):
    """Dollars as people write them: `0.15`, `$0.15` or `0,15`."""

    def __init__(self, **options: Any) -> None:
        widget = forms.TextInput({"inputmode": "decimal", "autocomplete": "off"})
        super().__init__(widget=widget, error_messages={"invalid": "Enter a number, such as 0.15."}, **options)

    def prepare_value(self, value: Any) -> Any:
        return _format_rate(value) if isinstance(value, float) else value

    def to_python(self, value: Any) -> Any:
        text = (value or "").strip().strip("$").strip()
        if re.fullmatch(r"[1-9][0-9]{0,2},[0-9]{3}", text):
            raise forms.ValidationError(f"Write this as {text.replace(',', '')} or as {text.replace(',', '.')}.")
        return super().to_python(text.replace(",", "."))


class RatesForm(forms.Form):
    input = RateField(help_text="0 for a model that costs you nothing.")
    output = RateField(help_text="0 for a model that makes embeddings.")
    cache_read = RateField(required=False, help_text="Optional. Left empty, such tokens cost the same as input.")
    cache_write = RateField(required=False, help_text="Optional, as above.")


class PriceForm(RatesForm):
    model = forms.CharField(help_text="As in your traces. gpt-4o also covers gpt-4o-2024-08-06 and openai/gpt-4o.")
    provider = forms.CharField(required=False, help_text="Optional. Only calls whose spans name this provider.")
    field_order = ["model", "provider"]


@project_page(Feature.TRACKING, get=Role.MAINTAINER)
def price_list(request: HttpRequest, actor: Actor) -> HttpResponse:
    found = actor.project.prices.order_by("model", "provider")
    context = {
        "tab": "prices",
        "rows": [(price, [_format_rate(rate) for rate in price.rates.values()]) for price in found],
        "is_repricing": Repricing.objects.filter(project=actor.project).exists(),
        "unpriced": selectors.unpriced_models(actor.project, RECENT_TRACES),
    }
    return render(request, "traces/prices.html", context | MENU)


@maintainer_form
def new(request: HttpRequest, actor: Actor) -> HttpResponse:
    def save(**fields: Any) -> HttpResponse:
        price = prices.set_price(actor, **fields, replace=False)
        return done(request, f"Set the price of {price}.", _url(actor))

    form = PriceForm(post_data(request), initial={"model": request.GET.get("model", "")})
    context: dict[str, Any] = {"title": "New price", "intro": f"{UNIT} {FOLLOWS}", "cancel_url": _url(actor)}
    return form_page(request, form, save, submit="Set price", **context, **MENU)


@maintainer_form
def edit(request: HttpRequest, actor: Actor, pk: int) -> HttpResponse:
    price = _get_price(actor, pk)

    def stored() -> dict[str, Any]:
        return prices.lock_price(actor, price.model, price.provider).rates

    def save(**changed: Any) -> HttpResponse:
        prices.set_price(actor, price.model, price.provider, **stored() | changed)
        return done(request, f"Saved the price of {price}.", _url(actor))

    form = RatesForm(post_data(request), initial=price.rates)
    context: dict[str, Any] = {"title": f"Price of {price}", "intro": f"{UNIT} {FOLLOWS}", "cancel_url": _url(actor)}
    return form_page(request, form, save, stored=stored, submit="Save", **context, **MENU)


@maintainer_form
def delete(request: HttpRequest, actor: Actor, pk: int) -> HttpResponse:
    price = _get_price(actor, pk)

    def save() -> HttpResponse:
        prices.delete_price(actor, price.model, price.provider)
        return done(request, f"Deleted the price of {price}.", _url(actor))

    consequence = "Its calls get the public price. If there is none, their cost becomes unknown."
    context = {"title": f"Delete the price of {price}?", "cancel_url": _url(actor)}
    return confirm(request, save, consequence, FOLLOWS, submit="Delete", **context, **MENU)


@maintainer_form
def reprice(request: HttpRequest, actor: Actor) -> HttpResponse:
    def save() -> HttpResponse:
        prices.reprice_all(actor)
        return done(request, "Started.", _url(actor))

    return confirm(
        request,
        save,
        "Every stored call is priced again in the background, by this project's prices and by the public list that "
        "is installed now. That helps after an upgrade, whose list may know more models.",
        "Costs that clients gave stay as they are.",
        title="Price all traces again?",
        submit="Price again",
        danger=False,
        cancel_url=_url(actor),
        **MENU,
    )


def _format_rate(rate: float | None) -> str:
    """Return a rate with all its digits, and with cents at least."""
    if rate is None:
        return ""
    whole, _, fraction = f"{Decimal(repr(abs(rate))):f}".partition(".")
    return f"{whole}.{fraction:0<2}"


def _get_price(actor: Actor, pk: int) -> Price:
    if price := actor.project.prices.filter(pk=pk).first():
        return price
    raise NotFound("There is no such price here.")


def _url(actor: Actor) -> str:
    return reverse("traces:prices", args=[actor.project.path])
