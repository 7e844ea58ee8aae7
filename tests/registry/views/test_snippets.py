"""Which version "Load it" names. tests/clients/test_snippets.py runs the code."""

import pytest

from registry.models import Model, Version
from tests.support.pages import html_of, text_of
from tests.support.registry import register
from tests.support.releases import protect, set_stage


def card(developer):
    return text_of(html_of(developer.get(Model.objects.get().get_absolute_url())))


@pytest.mark.parametrize(
    ("aliases", "stage", "uri"),
    [
        (["challenger", "champion"], "None", "m@champion"),
        (["challenger", "eu"], "Staging", "m@eu"),
        (["challenger", "eu"], "Production", "m/Production"),
        (["a", "approved"], "None", "m@approved"),
        ([], "Archived", "m/2"),
    ],
)
def test_a_models_card_loads_its_released_version(api, three, developer, aliases, stage, uri):
    for number, alias in enumerate(aliases, 1):
        api.post("registered-models/alias", name="m", version=str(number), alias=alias)
    set_stage(api, 3, stage)
    protect(api, alias="approved")

    assert f"download_artifacts('models:/{uri}')" in card(developer)


def test_no_card_offers_to_load_a_version_without_files(api, run_id, developer):
    register(api)
    api.post("registered-models/alias", name="m", version="1", alias="champion")
    assert "nothing to load yet" in card(developer)
    assert "Load it" not in html_of(developer.get(Version.objects.get().get_absolute_url()))

    register(api, source=f"runs:/{run_id}/model")
    assert "models:/m/2" in card(developer)
