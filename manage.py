#!/usr/bin/env python
"""Shortlist's command line: `python manage.py` in a checkout, `shortlist` when installed."""

import os
import sys
from pathlib import Path

# These work on the code or on the schema itself. Every other command finds the database ready.
SCHEMA_COMMANDS = {"check", "makemigrations", "migrate", "showmigrations", "sqlmigrate", "squashmigrations"}


def main() -> None:
    sys.path.insert(0, str(Path(__file__).resolve().parent))
    os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings"

    import django
    from django.core.exceptions import ImproperlyConfigured
    from django.core.management import execute_from_command_line, get_commands
    from django.db import DatabaseError

    argv = ["shortlist" if Path(sys.argv[0]).name == "__main__.py" else sys.argv[0], *sys.argv[1:]]
    try:
        django.setup()
        if len(argv) > 1 and argv[1] in get_commands() and not {"-h", "--help"} & set(argv):
            from operations import instance

            instance.make_data_folder()
            if argv[1] not in SCHEMA_COMMANDS:
                instance.migrate()
    except KeyboardInterrupt:
        sys.exit(130)
    except ImproperlyConfigured as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(f"Error: the data folder or the database's folder cannot be used: {error}")
    except DatabaseError as error:
        sys.exit(f"Error: the database cannot be used (see SHORTLIST_DATABASE_URL): {error}")
    execute_from_command_line(argv)


if __name__ == "__main__":
    main()
