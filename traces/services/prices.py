"""Sets and deletes a project's own prices. Each change has the stored traces of that model priced again."""

from typing import Any

from database.fields import now_ms
from database.transactions import write_transaction
from projects.actors import Actor
from projects.models import Action, Role
from projects.services import history
from protocol import limits
from protocol.errors import AlreadyExists, InvalidParameter, NotFound, invalid_value, shorten
from traces import pricing
from traces.models import Price
from traces.services import repricing


@write_transaction()
def set_price(
    actor: Actor,
    model: str,
    provider: str = "",
    *,
    input: float,
    output: float,
    cache_read: float | None = None,
    cache_write: float | None = None,
    replace: bool = True,
) -> Price:
    """Set a model's price, in US dollars for a million tokens. Setting the same again changes nothing."""
    known = _find_for_update(actor, model, provider)
    rates = {"input": input, "output": output, "cache_read": cache_read, "cache_write": cache_write}
    for name, rate in rates.items():
        if rate is not None and not 0 <= rate <= limits.PRICE:
            raise invalid_value(name, rate, f"It must be from 0 to {limits.PRICE:,} dollars for a million tokens.")
    if known and known.rates == rates:
        return known
    if known and not replace:
        raise AlreadyExists(f"{known} has a price already. Edit that one.").about("model")
    if not known and actor.project.prices.count() >= limits.PRICES:
        raise InvalidParameter(f"A project has at most {limits.PRICES:,} prices.")
    price, _ = actor.project.prices.update_or_create(
        **_names(model, provider), defaults=rates | {"author": actor.name, "updated_ms": now_ms()}
    )
    previous = {"previous": describe_rates(known)} if known else {}
    history.record_setting(
        actor, Action.PRICE_SET, key=price.model, name=str(price), value=describe_rates(price), **previous
    )
    repricing.start(actor.project, price.model)
    return price


@write_transaction()
def delete_price(actor: Actor, model: str, provider: str = "") -> None:
    """Delete a model's price, so that the public one applies, if there is one."""
    price = lock_price(actor, model, provider)
    history.record_setting(
        actor, Action.PRICE_DELETED, key=price.model, name=str(price), previous=describe_rates(price)
    )
    price.delete()
    repricing.start(actor.project, price.model)


@write_transaction()
def reprice_all(actor: Actor) -> None:
    """Have all stored traces priced again, as after an upgrade that brought newer public prices."""
    actor.require(Role.MAINTAINER)
    pricing.lock_prices(actor.project.pk)
    history.record_setting(actor, Action.PRICES_REAPPLIED)
    repricing.start(actor.project, None)


def lock_price(actor: Actor, model: str, provider: str) -> Price:
    """Check the role, lock the project's prices and return this one."""
    if found := _find_for_update(actor, model, provider):
        return found
    raise NotFound(f"The project has no price for '{shorten(Price(model=model, provider=provider))}'.")


def describe_rates(price: Price) -> str:
    """Return the rates in words, such as `$0.15 input, $0.6 output`."""
    rates = ((name.replace("_", " "), rate) for name, rate in price.rates.items() if rate is not None)
    return ", ".join(f"${rate:.12g} {name}" for name, rate in rates)


def _find_for_update(actor: Actor, model: str, provider: str) -> Price | None:
    actor.require(Role.MAINTAINER)
    pricing.lock_prices(actor.project.pk)
    return actor.project.prices.filter(**_names(model, provider)).first()


def _names(model: str, provider: str) -> dict[str, Any]:
    names = {"model": model.strip().lower(), "provider": provider.strip().lower()}
    limits.check_name("model", names["model"], limits.KEY)
    if names["provider"]:
        limits.check_name("provider", names["provider"], limits.KEY)
    if "*" in model:
        raise invalid_value("model", model, "Give one model's name. There are no wildcards.")
    return names
