"""The command line: its help, and what comes before every command."""

import sys
from typing import Any

import django
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line, get_commands, load_command_class
from django.db import connection

from config import environment

# These work on the code alone.
CODE_COMMANDS = {"check", "diffsettings", "makemigrations", "sqlmigrate", "squashmigrations"}
# These go through `operations.gate` themselves, once they know that they can run. No others upgrade an instance.
UPGRADING_COMMANDS = {"migrate", "restore", "serve"}
# These, too, start an instance where there is none. All others need one.
STARTING_COMMANDS = {"create_project", "createsuperuser", "demo"}
DJANGO_COMMANDS = ("createsuperuser", "shell")


def run(program: str, arguments: list[str]) -> None:
    """Run one command. A fault of the settings or the database ends in a message, not a traceback."""
    try:
        _set_up(is_serving=arguments[:1] == ["serve"] and not {"-h", "--help"} & set(arguments))
        for name in environment.unknown_names():
            print(f"Warning: {name} is not a setting of Shortlist's, and is ignored.", file=sys.stderr)
        match arguments:
            case [] | ["help" | "--help" | "-h"]:
                print(_overview(program))
            case ["version" | "--version"]:
                print(settings.RELEASE)
            case [command, *_]:
                if command in get_commands() and not {"-h", "--help"} & set(arguments):
                    _prepare(command)
                execute_from_command_line([program, *arguments])
    except KeyboardInterrupt:
        sys.exit(130)
    except ImproperlyConfigured as error:
        sys.exit(f"Error: {error}")


def _set_up(*, is_serving: bool) -> None:
    """Set Django up. Only the server's log can be JSON: the other commands talk to a person."""
    if is_serving and environment.text("LOG_FORMAT").lower() == "json":
        from config.logs import json_log  # A server that logs text is spared the library.

        handler = json_log.capture_output()
        configuration: dict[str, Any] = settings.LOGGING
        configuration["handlers"]["stderr"] = {"()": lambda: handler}
    django.setup()


def _prepare(command: str) -> None:
    from operations import gate  # It needs the apps loaded.

    if command in CODE_COMMANDS:
        if connection.vendor == "sqlite" and not gate.has_instance():
            connection.settings_dict["NAME"] = ":memory:"
    elif command not in UPGRADING_COMMANDS:
        gate.require_instance(may_start=command in STARTING_COMMANDS, may_be_older=command == "showmigrations")


def _overview(program: str) -> str:
    """List the commands. Django's own help would bury them among forty that are of no use to an operator."""
    own = sorted(name for name, app in get_commands().items() if (settings.BASE_DIR / app.partition(".")[0]).is_dir())
    lines = [f"Shortlist {settings.RELEASE}. Usage: {program} COMMAND [--help]", ""]
    for name in (*own, *DJANGO_COMMANDS):
        lines.append(f"  {name:18}{load_command_class(get_commands()[name], name).help.partition('. ')[0].rstrip('.')}")
    return "\n".join(lines)
