"""What programs can rely on, a line each: routes, commands, settings, and their arguments."""

import re
from pathlib import Path
from urllib.parse import urlsplit

import msgspec
from django.core.management import get_commands, load_command_class
from django.urls import resolve

from tests.access.test_every_route import ROUTES
from tests.support.processes import ROOT, setting_names

LIST = Path(__file__).with_name("offers.txt")


def promised():
    return set(LIST.read_text().splitlines())


def offered():
    return {*routes(), *commands(), *settings()}


def add_what_is_new():
    """Nothing is ever taken off the list."""
    LIST.write_text("".join(f"{line}\n" for line in sorted(promised() | offered())))


def routes():
    """The access tests call each of these, and fail if a route is not among them."""
    for route in ROUTES:
        path = re.sub(r"{\w+}", "*", urlsplit(route.url).path)
        line = f"route {path.replace('/api/v4/projects/*/ml/mlflow', 'MLFLOW')} {route.method}"
        yield line
        view = getattr(resolve(path.replace("*", "1")).func, "cls", None)
        if endpoint := getattr(view, "endpoints", {}).get(route.method):
            yield from (f"{line} {field.encode_name}" for field in msgspec.structs.fields(endpoint.shape))


def commands():
    for name, own in own_arguments().items():
        yield f"command {name}"
        yield from (f"command {name} {argument}" for argument in _arguments(own))


def own_arguments():
    """Each of Shortlist's commands, with the arguments that it does not inherit from Django."""
    found = {}
    for name, app in get_commands().items():
        if (ROOT / app.partition(".")[0]).is_dir():
            command = load_command_class(app, name)
            base = next(each for each in type(command).__mro__ if each.__module__.startswith("django."))
            of_django = {action.dest for action in base().create_parser("", name)._actions}
            found[name] = [
                action for action in command.create_parser("", name)._actions if action.dest not in of_django
            ]
    return found


def settings():
    return [f"setting SHORTLIST_{name}" for name in setting_names()]


def _arguments(actions):
    positional = [action for action in actions if not action.option_strings]
    for action in actions:
        for name in action.option_strings or [f"<{positional.index(action) + 1}>"]:
            yield name
            yield from (f"{name} {choice}" for choice in action.choices or ())
