"""The `feature` command."""

from argparse import ArgumentParser
from typing import Any

from django.core.management.base import CommandError

from projects import selectors
from projects.management.base import ShortlistCommand
from projects.models import Feature
from projects.services import features


class Command(ShortlistCommand):
    help = "Switches a feature on or off, for the server or for one project, or lists the features."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("action", type=str.lower, choices=["enable", "disable", "list"])
        parser.add_argument("name", type=str.lower, choices=Feature.values, nargs="?")
        parser.add_argument("--project", metavar="ID", help="the project's id or path; default: the whole server")

    def handle(self, *args: Any, action: str, name: str | None, project: str | None, **options: Any) -> None:
        actor = self.operator(project) if project else None
        if action == "list":
            for feature, enabled in selectors.features(actor.project if actor else None).items():
                if name in (None, feature):
                    self.stdout.write(f"{feature.value} {'enabled' if enabled else 'disabled'}")
            return
        if name is None:
            raise CommandError(f"Name the feature to {action}: {' or '.join(Feature.values)}.")
        if actor:
            features.set_project_feature(actor, Feature(name), enabled=action == "enable")
        else:
            features.set_instance_feature(Feature(name), enabled=action == "enable")
        self.say(f"{name} is {action}d for {actor.project if actor else 'the server'}.")
