"""Where a candidate came from, by the tags that MLflow and GitLab's CI leave on it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

# https://user:secret@host/path.git, ssh://git@host:22/path or git@host:path
_REMOTE = re.compile(
    r"(?:(?P<scheme>https?)://(?:[^/]*@)?(?P<web>[\w.-]+(?::\d+)?)/|ssh://(?:[^/]*@)?(?P<ssh>[\w.-]+)(?::\d+)?/"
    r"|[\w.-]+@(?P<scp>[\w.-]+):)(?P<path>[\w./~-]+?)(?:\.git)?/?",
    re.ASCII,
)


@dataclass(frozen=True, slots=True)
class Fact:
    label: str
    text: str
    url: str = ""


def lineage(tags: Mapping[str, str]) -> list[Fact]:
    site = _web_address(tags.get("mlflow.source.git.repoURL", ""))
    commit, job = tags.get("mlflow.source.git.commit", ""), tags.get("gitlab.CI_JOB_ID", "")
    is_hash = bool(re.fullmatch(r"[0-9a-f]{7,64}", commit))
    facts = [
        Fact("Source", tags.get("mlflow.source.name", "")),
        Fact("Repository", site.partition("://")[2], site),
        Fact("Branch", tags.get("mlflow.source.git.branch", "")),
        Fact("Commit", commit[:10] if is_hash else commit, f"{site}/commit/{commit}" if site and is_hash else ""),
        Fact("CI job", job, f"{site}/-/jobs/{job}" if site and job.isdecimal() else ""),
    ]
    return [fact for fact in facts if fact.text]


def _web_address(remote: str) -> str:
    """Return a git remote's web address, without the credentials that a CI job's remote carries."""
    if not (match := _REMOTE.fullmatch(remote.strip()[:500])):
        return ""
    return f"{match['scheme'] or 'https'}://{match['web'] or match['ssh'] or match['scp']}/{match['path']}"
