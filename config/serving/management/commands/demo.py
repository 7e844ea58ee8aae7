from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management.base import CommandError
from django.urls import reverse

from config.serving import demo
from operations.instance import DEMO_PROJECT
from operations.projects import create_project
from projects import selectors
from projects.management.base import ShortlistCommand
from projects.models import Project
from web import links


class Command(ShortlistCommand):
    help = "Trains a small sweep through the MLflow client, registers the winner, and prints the page to look at."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--project", help=f"an id or a path; default: {DEMO_PROJECT}, which is made if it is missing"
        )

    def handle(self, *args: Any, project: str | None, **options: Any) -> None:
        if missing := demo.missing_modules():
            raise CommandError(
                f"The demo trains a model, and cannot import {', '.join(missing)}. "
                "Install Shortlist with its demo extra: pip install '.[demo]' in a checkout."
            )
        if project is None and not Project.objects.filter(path__iexact=DEMO_PROJECT).exists():
            create_project(DEMO_PROJECT, description="A small sweep on handwritten digits.")
        actor = self.operator(project or DEMO_PROJECT)
        if off := [feature.value for feature, enabled in selectors.features(actor.project).items() if not enabled]:
            raise CommandError(f"The demo needs the feature {off[0]}, which is off in {actor.project.path}.")
        self.say(f"Training a sweep into the project {actor.project.path}.")
        if not demo.run_sweep(actor):
            raise CommandError("The sweep failed. Its own message is above.")
        self.say("While `serve` runs (at its default address, unless you chose another), see:")
        path = reverse("tracking:experiments", args=[actor.project.path]).removeprefix(settings.PATH_PREFIX)
        demo.write_report(actor)
        self.stdout.write(links.site_url("http://127.0.0.1:8000") + path)
