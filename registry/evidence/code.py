"""Which code made a version, as the tags of its candidate and its logged model say."""

from registry.models import ReleaseRequest

_TAG_PREFIXES = ("mlflow.source.", "mlflow.docker.", "mlflow.project.", "gitlab.CI_")


def code_of(request: ReleaseRequest) -> dict[str, dict[str, str]]:
    """Return those tags for each of the request's versions, by its number. A logged model's own win."""
    versions = request.model.versions.filter(number__in=[each for each in request.compared_versions if each])
    return {
        str(version.number): {
            tag.key: tag.value
            for owner in (version.candidate, version.logged_model)
            if owner
            for tag in owner.tags.all()
            if tag.key.startswith(_TAG_PREFIXES)
        }
        for version in versions
    }
