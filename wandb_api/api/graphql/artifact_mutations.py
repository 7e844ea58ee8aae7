"""The mutations of artifacts: logging one, using it, describing it and linking it to the registry."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import Q

from database.transactions import write_transaction
from projects.models import Feature, Role
from protocol import limits
from protocol.errors import InvalidParameter, NotFound, invalid_value, missing_value, shorten
from registry import selectors as registry
from registry.models import Version
from registry.services import aliases as model_aliases
from registry.services import linking, versions
from tracking import artifacts as selectors
from tracking.models import Artifact, Candidate
from tracking.records import hex_of_base64
from tracking.services import artifact_drafts, artifacts, notices
from wandb_api import manifests, runs
from wandb_api.api.graphql import nodes
from wandb_api.api.graphql.artifact_collections import Portfolio
from wandb_api.api.graphql.nodes import Caller
from wandb_api.api.graphql.queries import ProjectNode, artifact_as_logged
from wandb_api.models import ClientId
from wandb_api.values import Object, parse_object
from wandb_api.writing import tables
from wandb_api.writing.runs import check_active, ensure_experiment

NO_EXPIRY = "An artifact has no time to live here: it stays until it is deleted."


@dataclass
class ArtifactMutations:
    caller: Caller

    def create_artifact(
        self, project_name: str, artifact_type_name: str, digest: str, run_name: str = "", **sent: Any
    ) -> Object:
        actor = self.caller.actor
        name = sent.get("artifact_collection_name") or next(iter(sent.get("artifact_collection_names", ())), "")
        client_id = limits.check_text("clientID", sent.get("client_id", ""), limits.KEY)
        draft = artifact_drafts.Draft(
            name=name,
            type=artifact_type_name,
            key=f"shared {sent['distributed_id']}" if sent.get("distributed_id") else client_id,
            digest="" if sent.get("distributed_id") else digest,
            is_internal=artifact_type_name == tables.TYPE,
            description=sent.get("description", ""),
            metadata=_checked_metadata(sent.get("metadata")) or "",
            tags=_names(sent.get("tags", ()), "tag_name"),
            aliases=_names(sent.get("aliases", ()), "alias"),
            step=sent.get("history_step"),
        )
        if runs.is_registry(project_name) and not draft.is_internal:
            raise InvalidParameter(
                f"{shorten(project_name)} is the registry. Log the artifact in another project, and link it."
            )
        with write_transaction():
            creator = self.candidate(project_name, run_name) if run_name else None
            experiment = creator.experiment if creator else ensure_experiment(actor, project_name)
            artifact = artifact_drafts.open_draft(actor, experiment, draft, creator)
            if client_id:
                defaults = {"artifact": artifact, "run": creator and runs.run_of(creator)}
                ClientId.objects.update_or_create(project=actor.project, name=client_id, defaults=defaults)
            if creator and sent.get("ttl_duration_seconds", 0) > 0:
                notices.report_skipped(actor, creator.eid, {f"The ttl of {name}": (NO_EXPIRY, None)})
        tables.share_with_candidate(actor, artifact)
        return self._reply(artifact)

    def create_artifact_manifest(
        self, artifact_id: str, digest: str, type: str = "FULL", base_artifact_id: str = "", **unused: Any
    ) -> Object:
        """Name the manifest that is to come. Nothing is stored until it does, so its id says all about it."""
        base = self._artifact(base_artifact_id).pk if base_artifact_id and type == "INCREMENTAL" else ""
        return self.update_artifact_manifest(f"{artifact_id} {base}", digest)

    def update_artifact_manifest(self, artifact_manifest_id: str, digest: str = "", **unused: Any) -> Object:
        self.caller.actor.require(Role.DEVELOPER)
        artifact_id, _, base = artifact_manifest_id.partition(" ")
        resource, detail = f"artifacts/{self._artifact(artifact_id).pk}/manifest", f"{hex_of_base64(digest)} {base}"
        file = {
            **dict.fromkeys(["id", "name", "displayName"], "wandb_manifest.json"),
            "uploadUrl": self.caller.addresses.signed("PUT", resource, detail),
            "uploadHeaders": [],
        }
        return {"artifactManifest": {"id": artifact_manifest_id, "file": file}}

    def create_artifact_files(self, artifact_files: list[Object], **unused: Any) -> Object:
        """Give an address for each file, unless a version of the same artifact has those bytes already."""
        self.caller.actor.require(Role.DEVELOPER)
        ids = {each["artifact_id"] for each in artifact_files}
        if len(ids) != 1 or len(artifact_files) > nodes.MAX_FILES_PAGE:
            raise InvalidParameter(f"A request names 1 to {nodes.MAX_FILES_PAGE:,} files of one artifact.")
        draft, checksums = self._artifact(ids.pop()), [hex_of_base64(each["md5"]) for each in artifact_files]
        earlier = Q(collection=draft.collection_id, number__isnull=False, deleted_at=None)
        known = set(selectors.files_with_md5(earlier, checksums).values_list("blob__md5", flat=True))
        found: list[Object] = []
        owner = {"id": manifests.artifact_id(draft)}
        for each, md5 in zip(artifact_files, checksums, strict=True):
            if len(md5) != 32:
                raise invalid_value("md5", each["md5"], "It must be an MD5 in base64.")
            resource = f"artifacts/{draft.pk}/files/{artifact_drafts.check_entry_path(each['name'])}"
            url = None if md5 in known else self.caller.addresses.signed("PUT", resource, md5)
            names = dict.fromkeys(["id", "name", "displayName", "storagePath"], each["name"])
            found.append({**names, "uploadUrl": url, "uploadHeaders": [], "artifact": owner})
        return {"files": nodes.listed(found)}

    def commit_artifact(self, artifact_id: str) -> Object:
        artifact = artifact_drafts.finish_draft(self.caller.actor, self._artifact(artifact_id))
        tables.share_with_candidate(self.caller.actor, artifact)
        return self._reply(artifact)

    def use_artifact(self, project_name: str, run_name: str, artifact_id: str, **unused: Any) -> Object:
        artifact = self._artifact(artifact_id)
        artifacts.record_use(self.caller.actor, self.candidate(project_name, run_name).eid, artifact)
        return self._reply(artifact)

    @write_transaction()
    def update_artifact(self, artifact_id: str, **sent: Any) -> Object:
        if sent.get("ttl_duration_seconds", 0) > 0:
            raise InvalidParameter(NO_EXPIRY)
        artifact = artifacts.update_artifact(
            self.caller.actor,
            self._artifact(artifact_id),
            description=sent.get("description"),
            metadata=_checked_metadata(sent.get("metadata")),
            add_tags=_names(sent.get("tags_to_add", ()), "tag_name"),
            remove_tags=_names(sent.get("tags_to_delete", ()), "tag_name"),
        )
        if names := _names(sent.get("aliases", ()), "alias"):
            artifacts.add_aliases(self.caller.actor, artifact, names)
        return self._reply(artifact)

    @write_transaction()
    def add_aliases(self, artifact_id: str, aliases: list[Object]) -> Object:
        actor, artifact = self.caller.actor, self._artifact(artifact_id)
        for each in aliases:
            if self._is_own(artifact, each):
                artifacts.add_aliases(actor, artifact, [each["alias"]])
            else:
                model_aliases.set_alias(actor, self._version(artifact, each["artifact_collection_name"]), each["alias"])
        return {"success": True}

    @write_transaction()
    def delete_aliases(self, artifact_id: str, aliases: list[Object]) -> Object:
        actor, artifact = self.caller.actor, self._artifact(artifact_id)
        for each in aliases:
            if self._is_own(artifact, each):
                artifacts.remove_aliases(actor, artifact, [each["alias"]])
            else:
                version = versions.get_for_update(actor, self._version(artifact, each["artifact_collection_name"]))
                if version.aliases.filter(name=each["alias"]).exists():
                    model_aliases.delete_alias(actor, version.model, each["alias"])
        return {"success": True}

    def delete_artifact(self, artifact_id: str, delete_aliases: bool = False) -> Object:
        artifacts.delete_artifact(self.caller.actor, self._artifact(artifact_id), with_aliases=delete_aliases)
        return self._reply(self._artifact(artifact_id))

    def link_artifact(
        self, artifact_portfolio_name: str, project_name: str, entity_name: str = "", **sent: Any
    ) -> Object:
        actor, name = self.caller.actor, artifact_portfolio_name
        project = ProjectNode(self.caller, entity_name or self.caller.entity, project_name)
        if project.collections.filter(name=name).exists():
            raise InvalidParameter(f"{shorten(name)} is an artifact there. Link to {runs.REGISTRY}/{shorten(name)}.")
        known = ClientId.objects.filter(project=actor.project, name=sent.get("client_id", "")).first()
        artifact = known.artifact if known else self._artifact(sent.get("artifact_id", ""))
        if not (runs.is_registry(project_name) or project.experiment == artifact.experiment):
            raise NotFound(f"{shorten(project_name)} is no registry. Link to {runs.REGISTRY}/{shorten(name)}.")
        version = linking.link_artifact(actor, artifact, name, _names(sent.get("aliases", ()), "alias"))
        membership = Portfolio(project, version.model).membership(version)
        return {"versionIndex": membership.version_index, "artifactMembership": membership}

    def unlink_artifact(self, artifact_id: str, artifact_portfolio_id: str) -> Object:
        artifact, name = self._artifact(artifact_id), artifact_portfolio_id.rpartition("/")[2]
        if artifact_portfolio_id.endswith(f"/{artifact.experiment.name}/{artifact.collection.name}"):
            # Client 0.19 takes whatever was fetched by an alias for a link, and unlinks it in place of deleting it.
            raise InvalidParameter(f"{artifact} is no link. To delete it, fetch it by its number, not by an alias.")
        versions.delete_version(self.caller.actor, self._version(artifact, name))
        return {"success": True, "artifactID": artifact_id}

    def candidate(self, project_name: str, run_name: str) -> Candidate:
        found = runs.get_candidate(self.caller.actor.project, project_name or runs.DEFAULT_EXPERIMENT, run_name)
        check_active(found)
        return found

    def _artifact(self, id: str) -> Artifact:
        if not id:
            raise missing_value("artifactID")
        return selectors.get_artifact(self.caller.actor.project, manifests.primary_key(id))

    def _reply(self, artifact: Artifact) -> Object:
        return {"artifact": artifact_as_logged(self.caller, artifact)}

    def _is_own(self, artifact: Artifact, alias: Object) -> bool:
        """Say whether an alias is meant for the artifact itself, and not for a model that it is a version of."""
        names = alias["project_name"], alias["artifact_collection_name"]
        return names == (artifact.experiment.name, artifact.collection.name) and not runs.is_registry(names[0])

    def _version(self, artifact: Artifact, name: str) -> Version:
        self.caller.actor.require_feature(Feature.REGISTRY)
        if found := registry.versions(artifact.project).filter(artifact=artifact, model__name=name).first():
            return found
        raise NotFound(f"{artifact} is not linked to {shorten(name)}.")


def _names(items: Sequence[Object], field: str) -> list[str]:
    return [each[field] for each in items]


def _checked_metadata(text: str | None) -> str | None:
    if text:
        parse_object(text, "The metadata")
    return text
