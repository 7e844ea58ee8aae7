"""The root of mutations, and those of runs. Each takes the fields of its `input`, and calls a service."""

from typing import Any
from uuid import uuid4

from artifacts import files
from artifacts.owners import CandidateFiles
from database.fields import parse_id
from database.transactions import write_transaction
from packages_app.models import PackageFile
from packages_app.services.packages import check_file_path
from protocol import limits
from protocol.errors import InvalidParameter, NotFound, Refusal, invalid_value
from tracking import artifacts, selectors
from tracking.models import Alert, Candidate
from tracking.services import candidates, notices
from tracking.services.artifacts import delete_artifact
from wandb_api import runs
from wandb_api.api.graphql.artifact_mutations import ArtifactMutations
from wandb_api.api.graphql.queries import ProjectNode
from wandb_api.reading.runs import STATES
from wandb_api.values import Object, Skipped, parse_object
from wandb_api.writing.runs import Changes, change_run, ensure_experiment, lock_run
from wandb_api.writing.starting import start_run

_LEVELS = {"INFO": Alert.Level.INFO, "WARN": Alert.Level.WARNING, "ERROR": Alert.Level.ERROR}
_FIELDS = {"group_name": "group", "job_program": "program", "job_repo": "repo"}


class Mutations(ArtifactMutations):
    def upsert_model(self, name: str = "", entity_name: str = "", **unused: Any) -> Object:
        actor = self.caller.actor
        is_new = runs.find_experiment(actor.project, name) is None
        project = ProjectNode(self.caller, entity_name or self.caller.entity, ensure_experiment(actor, name).name)
        return {"project": project, "model": project, "inserted": is_new}

    def upsert_bucket(
        self, id: str = "", name: str = "", model_name: str = "", entity_name: str = "", **sent: Any
    ) -> Object:
        """Start a run or, with the id that it then got, change it."""
        if sent.get("sweep"):
            raise InvalidParameter("Shortlist does not serve wandb's sweeps. Unset WANDB_SWEEP_ID.")
        actor, entity = self.caller.actor, entity_name or self.caller.entity
        fields = {_FIELDS.get(key, key): value for key, value in sent.items() if _FIELDS.get(key, key) in runs.TAGS}
        changes = Changes(
            fields=fields,
            labels=sent.get("tags"),
            config=parse_object(sent["config"], "The config") if "config" in sent else None,
            summary=parse_object(sent["summary_metrics"], "The summary") if "summary_metrics" in sent else None,
            is_shared=self.caller.is_shared,
        )
        if id:
            change_run(actor, selectors.get_candidate(actor.project, id), changes)
            candidate, is_new = selectors.get_candidate(actor.project, id), False
        else:
            model_name = model_name or runs.DEFAULT_EXPERIMENT
            candidate, is_new = start_run(actor, entity, model_name, name or uuid4().hex[:8], changes)
        project = ProjectNode(self.caller, entity, model_name or candidate.experiment.name)
        return {"bucket": project.run_node(candidate), "inserted": is_new, "serverSettings": {"serverMessages": []}}

    def update_run_state(self, id: str, state: str) -> Object:
        status = next((status for status, word in STATES.items() if word == state), None)
        if status is None:
            raise invalid_value("state", state, f"It must be one of {', '.join(STATES.values())}.")
        candidates.update_candidate(self.caller.actor, id, status=status)
        return {"success": True}

    @write_transaction()
    def delete_run(self, id: str, delete_artifacts: bool = False) -> Object:
        actor = self.caller.actor
        candidates.delete_candidate(actor, id)
        made = artifacts.artifacts(actor.project).filter(creator__eid=id, collection__is_internal=False)
        for artifact in made.order_by("collection", "pk") if delete_artifacts else ():
            delete_artifact(actor, artifact)
        return {}

    def notify_scriptable_run_alert(
        self,
        project_name: str,
        run_name: str,
        title: str,
        text: str,
        severity: str = "INFO",
        wait_duration: int = 0,
        **unused: Any,
    ) -> Object:
        run_id = self.candidate(project_name, run_name).eid
        notices.raise_alert(self.caller.actor, run_id, title, text, _LEVELS[severity], quiet_ms=max(wait_duration, 0))
        return {"success": True}

    @write_transaction()
    def create_run_files(self, project_name: str, run_name: str, files: list[str], **unused: Any) -> Object:
        """Give an address for each file. A name that cannot be stored gets one that refuses it, and spoils no other."""
        if len(files) > limits.LIST_ITEMS:
            raise InvalidParameter(f"A request names at most {limits.LIST_ITEMS:,} files.")
        candidate, skipped, found = self.candidate(project_name, run_name), Skipped(), []
        run = lock_run(self.caller.actor, candidate)
        run.upload_count += 1
        run.save()
        for name in files:
            try:
                path = check_file_path(None, name)
            except Refusal as refusal:
                path, skipped[name] = "/", (str(refusal), None)
            url = self.caller.addresses.signed("PUT", f"runs/{candidate.iid}/{path}", str(run.upload_count))
            found.append({"name": name, "uploadUrl": url})
        if skipped:
            notices.report_skipped(self.caller.actor, candidate.eid, skipped)
        return {"runID": candidate.eid, "uploadHeaders": [], "files": found}

    @write_transaction()
    def delete_files(self, **sent: Any) -> Object:
        actor, wanted = self.caller.actor, set(map(parse_id, sent["files"]))
        found = PackageFile.objects.filter(pk__in=wanted, package__candidate__project=actor.project).order_by("package")
        if len(found) < len(wanted):
            raise NotFound("No run of this project has such a file.")
        for file in found:
            files.delete(actor, CandidateFiles(Candidate.objects.get(package=file.package_id)), file.path)
        return {"success": True}
