"""Fills a new instance with every kind of object, and reads all of it."""

import json

from tests.promises import company, evaluations, training
from tests.promises.record import Visitor
from tests.support import history, traces
from tests.support.api import ok, pairs
from tests.support.history import AWKWARD_TEXT, TRACE
from tests.support.instance import LiveProject
from tests.support.mlruns import Mlruns
from tests.support.pages import PASSWORD
from tests.support.processes import wait_until
from tests.support.webhooks import Receiver

PROMPT_TAGS = {"mlflow.prompt.is_prompt": "true"}
SETTINGS, ML = "/team/vision/-/settings", "/team/vision/-/ml"

PAGES = {
    "/": ["team/vision"],
    "/users/account": ["laptop"],
    f"{SETTINGS}/members": ["owner", "reviewer", "A new colleague"],
    f"{SETTINGS}/tokens": ["pipeline"],
    f"{SETTINGS}/trash?kind=experiments": ["abandoned"],
    f"{SETTINGS}/trash?kind=models": ["retired"],
    f"{SETTINGS}/webhooks": ["deploy"],
    f"{ML}/experiments": ["tuning", "imported"],
    f"{ML}/models": ["ranker", "labelled", "classic"],
    f"{ML}/prompts": ["greeting"],
}

# What has no route in the API.
_PEOPLE = f"""
import json
from dataclasses import replace
from operations.projects import create_project
from projects.actors import Actor
from projects.models import Feature, Invitation, Role, Scope, User
from projects.services import features, invitations, members, tokens
actor, secrets = Actor.operator(create_project("team/vision", description="Sees things.")), {{}}
for name, role in (("reviewer", Role.DEVELOPER), ("owner", Role.OWNER)):
    user = User.objects.create_user(name, password={PASSWORD!r})
    members.set_member(actor, user, role)
    secrets[name] = tokens.create_personal_token(user, name="laptop")[1]
secrets["reader"] = tokens.create_project_token(actor, name="pipeline", scope=Scope.READ_API)[1]
revoked, secrets["revoked"] = tokens.create_project_token(actor, name="leaked")
tokens.revoke_project_token(actor, revoked)
invitations.create_invitation(replace(actor, user_id=user.pk), name="A new colleague", role=Role.GUEST)
Invitation.objects.update(expires_at="2999-01-01T00:00Z")
public = create_project("team/open", visibility="public")
features.set_project_feature(Actor.operator(public), Feature.REGISTRY, enabled=False)
print(json.dumps([actor.project.pk, public.pk, secrets]))
"""

_WORK = """
from packages_app.models import DiscardedObject
from projects.models import Project
from traces.models import Trace
from traces.services import repricing, rollups
from tracking.models import Candidate, Pace
for experiment_id, hours in rollups.due_days(quiet_ms=0):
    rollups.remake(experiment_id, hours)
rollups.mark_times(Trace.objects.filter(experiment__name="support").values_list("experiment", "start_ms")[:1])
repricing.start(Project.objects.get(path="team/vision"), None)
DiscardedObject.objects.create(key="00/" + "0" * 32)
running = Candidate.objects.get(name="still logging")
Pace.objects.get_or_create(candidate=running, defaults={"active_at": running.last_activity_at})
"""


class Contents:
    def __init__(self, instance):
        self.project, self.public_project, self.tokens = json.loads(instance.shell(_PEOPLE))
        self.apis = {name: self.api_on(instance, name) for name in self.tokens}
        self.api = self.apis["owner"]
        self.run = history.fill(self.api)
        self.experiment = self.api.run(self.run)["info"]["experiment_id"]
        self._add_tracking()
        self._add_registry()
        self._add_release()
        self._add_import(instance)
        self._add_traces()
        visitor = Visitor(instance, "owner", PASSWORD)
        self.parts = [part.Part(instance, self.api, visitor) for part in (training, evaluations, company)]
        self.pages = PAGES | {path: words for part in self.parts for path, words in part.pages.items()}
        visitor.assert_finds(self.pages)

    def leave_work(self, instance):
        """Gives the jobs something to do, once the server has stopped. Doing it changes no answer."""
        instance.shell(_WORK)

    def api_on(self, instance, caller="owner"):
        return LiveProject(instance, self.project, None, self.tokens[caller]).api()

    def read(self):
        """Makes every call whose answer is to be kept."""
        api = self.api
        history.read_back(api, self.run)
        for part in self.parts:
            part.read()
        api.get("metrics/get-history", run_id=self.run, metric_key="long")
        api.post("runs/search", experiment_ids=[self.experiment], filter="params.lr < 0.1 AND tags.note != ''")
        api.get("registered-models/search")
        api.get("registered-models/search", filter="tag.`mlflow.prompt.is_prompt` = 'true'")
        api.get("model-versions/search")
        api.get("model-versions/get", name="greeting", version="1")
        api.get("registered-models/alias", name="labelled", alias="1.2.0")
        api.get("registered-models/history", name="ranker")
        api.download(f"candidate:{self.imported_run}/notes.txt")
        api.download(f"{traces.files_of(TRACE)}/attachments/a")
        assert traces.search(api, "span.name = 'answer'", self.experiment) == [TRACE]
        for package in ok(api.send("GET", f"{api.root}/packages")):
            ok(api.send("GET", f"{api.root}/packages/{package['id']}/package_files"))
        assert api.send("GET", f"{api.root}/packages/generic/tool/1.0/tool.bin").content == b"tool"
        ok(api.send("GET", api.root))

        self.apis["reader"].run(self.run)
        assert self.apis["reader"].call("POST", "runs/delete", run_id=self.run).status_code == 403
        assert self.apis["revoked"].call("GET", "runs/get", run_id=self.run).status_code == 401
        public = api.mlflow.replace(api.root, f"/api/v4/projects/{self.public_project}")
        ok(api.send("GET", f"{public}/experiments/get?experiment_id=0"))
        ok(api.send("GET", f"{public}/registered-models/search"), 404)

    def _add_tracking(self):
        api, run = self.api, self.run
        api.post("runs/set-tag", run_id=run, key="note", value=AWKWARD_TEXT)
        for start in range(0, 5000, 1000):
            points = [{"key": "long", "value": n % 7, "step": n, "timestamp": 1} for n in range(start, start + 1000)]
            api.post("runs/log-batch", run_id=run, metrics=points)
        made = api.post("logged-models", experiment_id=self.experiment, name="scored", tags=pairs({"kind": "linear"}))
        model_id = made["model"]["info"]["model_id"]
        api.post("runs/log-metric", run_id=run, key="rmse", value=0.5, timestamp=1, model_id=model_id)
        api.post("runs/outputs", run_id=run, models=[{"model_id": model_id, "step": 3}])
        api.post("runs/update", run_id=run, status="FINISHED", end_time=2000)
        api.post("experiments/delete", experiment_id=api.new_experiment("abandoned"))
        api.upload(f"candidate:{run}/model/Křivka a.txt", history.FILES["model/Křivka a.txt"])
        assert api.send("PUT", f"{api.root}/packages/generic/tool/1.0/tool.bin", b"tool").ok

    def _add_registry(self):
        api = self.api
        api.post("registered-models/set-tag", name="ranker", key="team", value="vision")
        api.post("registered-models/create", name="labelled", description=AWKWARD_TEXT)
        api.post("model-versions/create", name="labelled", tags=pairs({"gitlab.version": "1.2.0"}))
        api.post("model-versions/create", name="labelled", source="s3://elsewhere/model")
        api.delete("model-versions/delete", name="labelled", version="2")
        api.post("registered-models/create", name="retired")
        api.delete("registered-models/delete", name="retired")
        api.post("registered-models/create", name="greeting", tags=pairs(PROMPT_TAGS))
        text = pairs(PROMPT_TAGS | {"mlflow.prompt.text": "Hello, {{name}}"})
        api.post("model-versions/create", name="greeting", source="dummy-source", tags=text)

    def _add_release(self):
        """The webhook ends disabled and with nothing left to send, so that whoever opens this calls no one."""
        api = self.api
        with Receiver() as receiver:
            event = {"entity": "MODEL_VERSION", "action": "CREATED"}
            hook = api.post("webhooks", name="deploy", url=receiver.url, events=[event])["webhook"]["webhook_id"]
            api.post("model-versions/create", name="ranker", source="models:/ranker/1", tags=pairs({"checked": "yes"}))
            wait_until(lambda: receiver.received, "the delivery")
            api.patch(f"webhooks/{hook}", status="DISABLED")
        api.post("registered-models/protections", name="ranker", alias="champion")
        asked = api.post("release-requests/create", name="ranker", alias="champion", version="2")["release_request"]
        self.apis["reviewer"].post("release-requests/approve", request_id=asked["request_id"], comment="Better.")

    def _add_import(self, instance):
        source = Mlruns(instance.folder / "mlruns")
        contents = {"params/lr": "0.1", "metrics/loss": "1000 0.5 0\n", "artifacts/notes.txt": "Notes"}
        run = source.run(source.experiment(7, "imported"), contents | {"artifacts/model/weights": "1"})
        source.version(source.model("classic"), 1, run)
        instance.run("import_mlflow", source.path, "--project", self.project)
        self.imported_run = run.name

    def _add_traces(self):
        self.api.post("traces/link-to-run", run_id=self.run, trace_ids=[TRACE])
        self.api.upload(f"{traces.files_of(TRACE)}/attachments/a", b"attached")
        traces.assess(self.api, TRACE, "wanted", "Riesling", kind="expectation")
