"""A project's own prices of models. MLflow has no such routes."""

from msgspec import Struct

from projects.actors import Actor
from projects.models import Role
from protocol.messages import Reply, Required
from traces.models import Price, Repricing
from traces.services import prices
from web.api.routing import Routes

routes = Routes()


class NoArguments(Struct):
    pass


class PriceRequest(Struct, kw_only=True):
    model: Required
    provider: str = ""


class SetPrice(PriceRequest, kw_only=True):
    input: float
    output: float
    cache_read: float | None = None
    cache_write: float | None = None


@routes.get("prices/list")
def list_prices(actor: Actor, request: NoArguments) -> Reply:
    return {
        "prices": [_render(price) for price in actor.project.prices.order_by("model", "provider")],
        "is_repricing": Repricing.objects.filter(project=actor.project).exists(),
    }


@routes.add("prices/set", Role.MAINTAINER, "POST")
def set_price(actor: Actor, request: SetPrice) -> Reply:
    rates = {name: getattr(request, name) for name in Price.RATES}
    return {"price": _render(prices.set_price(actor, request.model, request.provider, **rates))}


@routes.add("prices/delete", Role.MAINTAINER, "POST")
def delete_price(actor: Actor, request: PriceRequest) -> None:
    prices.delete_price(actor, request.model, request.provider)


@routes.add("prices/reprice", Role.MAINTAINER, "POST")
def reprice(actor: Actor, request: NoArguments) -> None:
    prices.reprice_all(actor)


def _render(price: Price) -> Reply:
    return {"model": price.model, "provider": price.provider, **price.rates}
