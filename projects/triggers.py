"""Makes the database itself refuse to change the history. An entry can go only after its project has."""

from database.triggers import Trigger

_MESSAGE = "'The history cannot be changed.'"
# An account's entries have no project. They stay until the instance is emptied.
_PROJECT_EXISTS = "EXISTS (SELECT 1 FROM projects_project WHERE OLD.project_id IS NULL OR id = OLD.project_id)"
_FUNCTION = f"""CREATE OR REPLACE FUNCTION history_is_append_only() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_OP = 'DELETE' THEN
        IF NOT {_PROJECT_EXISTS} THEN RETURN OLD; END IF;
    ELSIF TG_OP = 'TRUNCATE' THEN
        IF NOT EXISTS (SELECT 1 FROM projects_project) THEN RETURN NULL; END IF;
    END IF;
    RAISE integrity_constraint_violation USING MESSAGE = {_MESSAGE};
END $$"""


def _on_sqlite(name: str, event: str, condition: str = "true") -> Trigger:
    action = f"BEGIN SELECT RAISE(ABORT, {_MESSAGE}); END"
    return Trigger(name, "sqlite", f"CREATE TRIGGER {{name}} {event} ON {{table}} WHEN {condition} {action}")


def _on_postgresql(name: str, event: str, each: str) -> Trigger:
    action = f"FOR EACH {each} EXECUTE FUNCTION history_is_append_only()"
    return Trigger(name, "postgresql", f"{_FUNCTION}; CREATE TRIGGER {{name}} {event} ON {{table}} {action}")


HISTORY_TRIGGERS = (
    _on_sqlite("history_no_update", "BEFORE UPDATE"),
    _on_sqlite("history_no_delete", "BEFORE DELETE", _PROJECT_EXISTS),
    # INSERT OR REPLACE deletes without the trigger above.
    _on_sqlite("history_no_replace", "BEFORE INSERT", "EXISTS (SELECT 1 FROM {table} WHERE id = NEW.id)"),
    _on_postgresql("history_no_update", "BEFORE UPDATE", "ROW"),
    _on_postgresql("history_no_delete", "BEFORE DELETE", "ROW"),
    _on_postgresql("history_no_truncate", "AFTER TRUNCATE", "STATEMENT"),
)
