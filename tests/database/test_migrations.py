"""A later release, which is a copy of the code with more migrations, opens a new database and one of 0.1.0."""

import json
import re
import shutil
import sys

import pytest

from tests.support.commands import assert_fails, assert_verify_passes
from tests.support.processes import ROOT
from tests.support.released import as_release_left_it

DESCRIBE = """
import json
from django.db import connection
from database.statements import fetch
if connection.vendor == "sqlite":
    # Django rebuilds a table to alter it, and then orders its columns in another way.
    found = fetch('''
        SELECT t.name, c.name, c.type, c."notnull", c.pk, t.wr FROM pragma_table_list t, pragma_table_info(t.name) c
        WHERE t.name NOT LIKE 'sqlite%%' ''')
    found += fetch("SELECT sql FROM sqlite_schema WHERE type = 'trigger' OR sql LIKE 'CREATE%%INDEX%%'")
else:
    found = fetch('''
        SELECT table_name, column_name, data_type, character_maximum_length, is_nullable, collation_name
        FROM information_schema.columns WHERE table_schema = 'public' ''')
    found += fetch("SELECT indexdef FROM pg_indexes WHERE schemaname = 'public'")
    found += fetch("SELECT pg_get_triggerdef(oid) FROM pg_trigger WHERE NOT tgisinternal")
with connection.cursor() as cursor:
    for table in connection.introspection.table_names():
        for each in connection.introspection.get_constraints(cursor, table).values():
            found.append((table, each["columns"], each["unique"], each["check"], each["foreign_key"]))
found += fetch("SELECT app, name FROM django_migrations")
found += fetch("SELECT app_label, codename FROM auth_permission JOIN django_content_type t ON t.id = content_type_id")
print(json.dumps(sorted(map(str, found))))
"""

MIGRATION = """
from django.db import migrations, models
class Migration(migrations.Migration):
    dependencies = [("projects", {!r})]
    operations = [{}]
"""
LATER = """
        migrations.RenameModel("Invitation", "Invite"),
        migrations.AddField("project", "quota", models.IntegerField(default=7)),
        migrations.RunSQL("INSERT INTO auth_group (name) VALUES ('made by SQL')"),
"""
STATE = """
from django.contrib.auth.models import Group
from django.db import IntegrityError
from projects.models import Change, Invite, Project
print(Invite.objects.count(), set(Project.objects.values_list("quota", flat=True)), Group.objects.get())
try:
    Change.objects.update(author="someone else")
except IntegrityError as error:
    print(str(error).splitlines()[0])
"""


def later_release(folder, operations):
    """Copy the code, add a migration to `projects`, and return the command that runs the copy."""
    shutil.copytree(ROOT, folder, ignore=shutil.ignore_patterns(".*", "tests", "docs", "dist", "shortlist-data"))
    latest = max(path.stem for path in folder.glob("projects/migrations/0*.py"))
    (folder / "projects/migrations/9000_later.py").write_text(MIGRATION.format(latest, operations))
    return [sys.executable, folder / "manage.py"]


@pytest.fixture(scope="module")
def later(tmp_path_factory):
    code = tmp_path_factory.mktemp("later") / "code"
    program = later_release(code, LATER)
    for path in code.rglob("*.py"):
        if "migrations" not in path.parts:
            renamed = re.sub(r"\bInvitation\b", "Invite", path.read_text())
            path.write_text(
                renamed.replace(
                    "    RESERVED_ROOTS =", "    quota = models.IntegerField(default=7)\n    RESERVED_ROOTS ="
                )
            )
    return program


@pytest.fixture
def released(make_instance):
    return as_release_left_it(make_instance(empty=True))


def test_a_renamed_model_plain_sql_and_a_required_column_work_on_a_new_database(later, make_instance):
    first_start, migrated = make_instance(empty=True), make_instance(empty=True)
    first_start.program = migrated.program = later

    first_start.run("create_project", "team/new")
    first_start.run("create_token", "--project", "team/new")
    migrated.run("migrate", "--run-syncdb")  # With an option of Django's, it takes Django's ordinary way.

    assert first_start.shell(STATE) == "0 {7} made by SQL\nThe history cannot be changed."
    assert json.loads(first_start.shell(DESCRIBE)) == json.loads(migrated.shell(DESCRIBE))
    first_start.run("makemigrations", "--check", "--dry-run")


def test_they_work_on_the_database_of_a_release(later, released):
    manifest = json.loads((released.folder / "release/backup/manifest.json").read_text())
    invitations = manifest["tables"]["projects_invitation"]["rows"]
    released.program = later

    released.run("migrate")

    assert invitations
    assert released.shell(STATE) == f"{invitations} {{7}} made by SQL\nThe history cannot be changed."
    assert_verify_passes(released)


def test_an_upgraded_database_has_the_schema_of_a_new_one(released, make_instance):
    released.run("migrate")

    schema = json.loads(released.shell(DESCRIBE))

    assert schema == json.loads(make_instance().shell(DESCRIBE))
    assert any("history_no_update" in line for line in schema)


def test_a_migration_that_fails_leaves_the_database_as_it_was(make_instance, tmp_path):
    instance = make_instance()
    today, before = instance.program, instance.shell(DESCRIBE)
    instance.program = later_release(tmp_path / "code", LATER)
    broken = MIGRATION.format("9000_later", 'migrations.RunSQL("DELETE FROM nowhere")')
    (tmp_path / "code/projects/migrations/9001_broken.py").write_text(broken)

    assert_fails(instance.run("migrate", check=False), "nowhere")

    instance.program = today
    assert instance.shell(DESCRIBE) == before


def test_migrate_puts_back_a_trigger_and_keeps_an_operators_own(make_instance):
    instance = make_instance()
    instance.shell("""
from django.db import connection
from projects.triggers import HISTORY_TRIGGERS
from database.triggers import drop_triggers
drop_triggers()
trigger = next(each for each in HISTORY_TRIGGERS if each.vendor == connection.vendor)
connection.cursor().execute(trigger.sql.format(name="their_own", table="projects_change"))
""")
    assert "history_no_update is gone" in instance.run("verify", check=False).stdout

    instance.run("migrate")

    assert_verify_passes(instance)
    assert "their_own" in instance.shell(DESCRIBE)
