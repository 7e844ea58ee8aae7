"""Makes instances from a migrated template, since each would take seconds to migrate and to collect static files."""

import shutil
from contextlib import contextmanager

from tests.support.instance import Instance
from tests.support.shared import once_per_run


def migrated_data_folder():
    """Return a data folder with a migrated SQLite database and the static files, but no user, project or key."""

    def make(folder):
        instance, template = Instance(folder), folder / "template"
        instance.run("migrate")
        shutil.copytree(instance.data_dir, template, ignore=shutil.ignore_patterns("secret_key"))
        try:
            instance.start("--workers=1")
        finally:
            instance.kill()
        (instance.data_dir / "shortlist-static").rename(template / "shortlist-static")
        return template

    return once_per_run("data-folder", make)


def migrated_database(cluster):
    """Return the URL of a new, migrated database in the run's shared PostgreSQL cluster."""

    def make(folder):
        url = cluster.new_database()
        Instance(folder, SHORTLIST_DATABASE_URL=url).run("migrate")
        return url

    return cluster.new_database(copy_of=once_per_run("database", make))


def copy_data_folder(instance):
    """Fill the instance's data folder from the template, without the database if the instance names another."""
    unused = ["shortlist.sqlite3*"] if "SHORTLIST_DATABASE_URL" in instance.environment else []
    ignore = shutil.ignore_patterns(*unused)
    shutil.copytree(migrated_data_folder(), instance.data_dir, ignore=ignore, dirs_exist_ok=True)


@contextmanager
def instance_factory(tmp_path_factory, cluster):
    """Give a function that makes instances, and kill them at the end. With no cluster, they use SQLite."""
    made = []

    def make(*, empty=False, **variables):
        if cluster and "SHORTLIST_DATABASE_URL" not in variables:
            variables["SHORTLIST_DATABASE_URL"] = cluster.new_database() if empty else migrated_database(cluster)
        instance = Instance(tmp_path_factory.mktemp("instance"), **variables)
        made.append(instance)
        if not empty and "SHORTLIST_DATA_DIR" not in variables:
            copy_data_folder(instance)
        return instance

    try:
        yield make
    finally:
        for instance in made:
            instance.kill()
