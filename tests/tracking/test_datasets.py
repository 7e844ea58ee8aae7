import json
import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from projects.models import Role
from tests.support.api import as_dict, pairs
from tests.support.pages import html_of, signed_in, text_of
from tests.support.releases import api_as
from tracking import selectors
from tracking.models import Dataset
from tracking.services import candidates


def frame(source, name="dataset", **tags):
    fields = {"name": name, "digest": "abc123", "source_type": "local", "source": source}
    return {"dataset": fields, "tags": pairs(tags)}


def inputs(api, run_id):
    used = api.run(run_id)["inputs"]["dataset_inputs"]
    return [(each["dataset"]["source"], as_dict(each.get("tags"))) for each in used]


def page_of(project, iid):
    return text_of(html_of(signed_in(project, Role.GUEST, f"guest{iid}").get(f"/team/vision/-/ml/candidates/{iid}")))


def test_runs_whose_frames_get_one_digest_each_keep_and_show_their_own_source_and_tags(api, actor, project):
    runs = {day: api.new_run() for day in ("monday", "tuesday")}
    for day, run_id in runs.items():
        used = frame(json.dumps({"uri": f"{day}.csv"}), shift=f"{day} night")
        api.post("runs/log-inputs", run_id=run_id, datasets=[used, frame("a second try")])
        api.post("runs/log-inputs", run_id=run_id, datasets=[frame("a third try")])
    elsewhere = selectors.get_experiment(project, api.new_experiment("elsewhere"))

    for iid, (day, run_id) in enumerate(runs.items(), 1):
        assert inputs(api, run_id) == [(f'{{"uri": "{day}.csv"}}', {"shift": f"{day} night"})]
        candidates.move_candidate(actor, run_id, elsewhere)
        assert inputs(api, run_id) == [(f'{{"uri": "{day}.csv"}}', {"shift": f"{day} night"})]
        assert f"dataset abc123 from {day}.csv shift: {day} night" in page_of(project, iid)


@pytest.mark.parametrize("length", [10, 5000])
def test_a_source_is_shown_without_its_password_or_signature(api, project, length):
    source = json.dumps({"url": "https://me:hunter2@files.example/a.csv?signature=hunter2" + "0" * length})
    api.post("runs/log-inputs", run_id=api.new_run(), datasets=[frame(source)])

    page = page_of(project, 1)

    assert "from https://files.example/a.csv " in page
    assert "hunter2" not in page


def test_a_thousand_datasets_take_a_few_statements_and_equal_descriptions_are_stored_once(api):
    many = [frame("s", f"part {number}") for number in range(1000)]
    for run_id in (api.new_run(), api.new_run()):
        with CaptureQueriesContext(connection) as captured:
            api.post("runs/log-inputs", run_id=run_id, datasets=many)

        assert len(captured) < 15
        assert len(inputs(api, run_id)) == 1000
    assert Dataset.objects.count() == 1000


def test_a_run_shows_the_owner_of_its_token_and_is_found_by_them(api, actor, project):
    run_id = api_as(actor, "ada").new_run(user_id="root")
    api.new_run(user_id="ada")

    found = api.post("runs/search", experiment_ids=["0"], filter="attributes.author = 'ada'")["runs"]

    assert [(run["info"]["run_id"], run["info"]["user_id"]) for run in found] == [(run_id, "root")]
    assert "by ada Client's login root" in page_of(project, 1)
    guest = signed_in(project, Role.GUEST)
    link = re.search(r'href="([^"]+)" title="Their', html_of(guest.get("/team/vision/-/ml/candidates/1")))[1]
    listed = html_of(guest.get(link))
    assert ("/candidates/1" in listed, "/candidates/2" in listed) == (True, False)
