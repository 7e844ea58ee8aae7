"""The statements that nearly every API request runs."""

from datetime import datetime, timedelta
from typing import NamedTuple

from django.conf import settings

from database.fields import parse_id, sql_timestamp
from database.statements import fetch
from projects.models import Feature


class Grant(NamedTuple):
    """What a token is, and what it is to one project. The project's fields are None if there is no such project."""

    token_id: int
    token_name: str
    scope: str
    is_revoked: bool
    is_expired: bool | None
    was_used_today: bool | None
    is_paused: bool | None
    """Whether the provider does not vouch for the token's user, or for a project token's holder."""
    user_id: int | None
    username: str | None
    user_is_active: bool | None
    is_superuser: bool | None
    role: int | None
    project_id: int | None
    path: str
    visibility: str
    tracking: bool
    registry: bool


def _is_enabled(feature: Feature) -> str:
    flag = f"SELECT enabled FROM projects_featureflag WHERE name = '{feature.value}' AND project_id"
    return f"coalesce(({flag} = p.id), ({flag} IS NULL), TRUE)"


_HIGHEST_ROLE = """
    SELECT max(role) FROM (
        SELECT m.role FROM projects_member m WHERE m.project_id = p.id AND m.user_id = t.user_id
        UNION ALL
        SELECT r.role FROM projects_groupmember g JOIN projects_grouprole r ON r.group_id = g.group_id
        WHERE r.project_id = p.id AND g.user_id = t.user_id
    ) held
"""
_GRANT = f"""
    SELECT t.id, t.name, t.scope, t.revoked_at IS NOT NULL, t.expires_at <= %s, t.last_used_on >= %s,
           i.pause <> '' OR i.confirmed_at <= %s,
           u.id, u.username, u.is_active, u.is_superuser,
           CASE WHEN t.project_id = p.id THEN t.role ELSE ({_HIGHEST_ROLE}) END,
           p.id, p.path, p.visibility, {_is_enabled(Feature.TRACKING)}, {_is_enabled(Feature.REGISTRY)}
    FROM projects_token t
    LEFT JOIN projects_project p ON {{}} = %s
    LEFT JOIN projects_user u ON u.id = t.user_id
    LEFT JOIN projects_identity i ON i.user_id = coalesce(t.user_id, t.taken_over_by_id, t.created_by_id)
    WHERE t.digest = %s
"""
_GRANT_BY_ID, _GRANT_BY_PATH = _GRANT.format("p.id"), _GRANT.format("lower(p.path)")


def find_grant(digest: str, project: str, now: datetime) -> Grant | None:
    """Look up a token and its rights in one statement. `project` is an id or a path."""
    by_path = project.isprintable() and not project.isdecimal()
    sql, key = (_GRANT_BY_PATH, project.lower()) if by_path else (_GRANT_BY_ID, parse_id(project))
    too_old = sql_timestamp(now - timedelta(hours=settings.OIDC_MAX_HOURS))
    rows = fetch(sql, [sql_timestamp(now), now.date().isoformat(), too_old, key, digest], prepare=True)
    return Grant(*rows[0]) if rows else None


def next_number(project_id: int, name: str, *, first: int = 1) -> int:
    """Advance the project's counter of this name, and return it. Call it in the transaction that uses the number."""
    [(number,)] = fetch(
        """
        INSERT INTO projects_counter AS c (project_id, name, value) VALUES (%s, %s, %s)
        ON CONFLICT (project_id, name) DO UPDATE SET value = c.value + 1
        RETURNING value
        """,
        [project_id, name, first],
        prepare=True,
    )
    return int(number)
