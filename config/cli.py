"""The command line: its help, and what comes before every command."""

import sys

import django
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line, get_commands, load_command_class
from django.db import DatabaseError

from config import environment

# These work on the code or on the schema itself. Every other command finds the database ready.
SCHEMA_COMMANDS = {"check", "makemigrations", "migrate", "showmigrations", "sqlmigrate", "squashmigrations"}
DJANGO_COMMANDS = ("createsuperuser", "changepassword", "shell")


def run(program: str, arguments: list[str]) -> None:
    """Run one command. A fault of the settings or the database ends in a message, not a traceback."""
    try:
        django.setup()
        for name in environment.unknown_names():
            print(f"Warning: {name} is not a setting of Shortlist's, and is ignored.", file=sys.stderr)
        if arguments and arguments[0] in get_commands() and not {"-h", "--help"} & set(arguments):
            _prepare(arguments[0])
    except KeyboardInterrupt:
        sys.exit(130)
    except ImproperlyConfigured as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(f"Error: the data folder or the database's folder cannot be used: {error}")
    except DatabaseError as error:
        sys.exit(f"Error: the database cannot be used (see SHORTLIST_DATABASE_URL): {error}")
    match arguments:
        case [] | ["help" | "--help" | "-h"]:
            print(_overview(program))
        case ["version" | "--version"]:
            print(settings.RELEASE)
        case _:
            execute_from_command_line([program, *arguments])


def _prepare(command: str) -> None:
    from operations import instance, upgrades  # They need the apps loaded.

    instance.make_data_folder()
    if command not in SCHEMA_COMMANDS:
        upgrades.upgrade()


def _overview(program: str) -> str:
    """List the commands. Django's own help would bury them among forty that are of no use to an operator."""
    own = sorted(name for name, app in get_commands().items() if (settings.BASE_DIR / app.partition(".")[0]).is_dir())
    lines = [f"Shortlist {settings.RELEASE}. Usage: {program} COMMAND [--help]", ""]
    for name in (*own, *DJANGO_COMMANDS):
        lines.append(f"  {name:18}{load_command_class(get_commands()[name], name).help.partition('. ')[0].rstrip('.')}")
    return "\n".join(lines)
