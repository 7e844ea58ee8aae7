"""The demo's refusals, and a first start after it. tests/test_journey.py runs it."""

import pytest
from django.core.management import CommandError, call_command

from operations.instance import bootstrap_instance
from operations.projects import create_project
from projects.models import Feature, Project
from projects.services.features import set_project_feature


def test_without_the_extra_it_says_what_to_install_and_makes_nothing(db, monkeypatch):
    monkeypatch.setattr("config.serving.demo.find_spec", lambda name: None if name == "sklearn" else name)
    with pytest.raises(CommandError, match=r"cannot import sklearn\. Install Shortlist with its demo extra"):
        call_command("demo")
    assert not Project.objects.exists()


def test_it_names_a_feature_that_is_off_before_it_trains(actor):
    set_project_feature(actor, Feature.REGISTRY, enabled=False)
    with pytest.raises(CommandError, match="needs the feature model_registry"):
        call_command("demo", project="team/vision")


def test_a_first_start_after_the_demo_still_gives_a_password_a_project_and_a_token(db):
    create_project("demo")
    made = bootstrap_instance()
    assert (made.project.path, bool(made.token), bool(made.admin_password)) == ("default", True, True)
    assert bootstrap_instance().project is None
