"""A private PostgreSQL cluster."""

import os
import shutil
import subprocess
import tempfile
import uuid
from pathlib import Path

import psycopg

from tests.support.processes import free_port, program


class PostgreSQL:
    def __init__(self, *, durable=False):
        self._fsync = "on" if durable else "off"
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
        self._bin = Path(program("initdb", also_in=debian)).parent
        self._folder = Path(tempfile.mkdtemp(prefix="shortlist-postgresql-"))
        # PostgreSQL refuses to run as root.
        self._user = "nobody" if os.geteuid() == 0 else None
        if self._user:
            shutil.chown(self._folder, self._user)
        self.port = free_port()
        # A locale that does not sort by bytes, as in most real databases.
        locale = ["--locale=C", "--encoding=UTF8", "--locale-provider=icu", "--icu-locale=en-US"]
        self._run("initdb", "--username=postgres", "--auth=trust", "--no-sync", *locale)

    def __enter__(self):
        return self.start()

    def __exit__(self, *error):
        self.close()

    def close(self):
        self.stop()
        shutil.rmtree(self._folder)

    def start(self):
        options = f"-p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c fsync={self._fsync}"
        # All of a run's workers, and their servers, share one cluster.
        options += " -c max_connections=300"
        self._run("pg_ctl", "start", "--wait", "--log", self._folder / "log", "-o", options)
        return self

    def stop(self):
        self._run("pg_ctl", "stop", "--wait", "--mode=immediate")

    def new_database(self, *, copy_of=None):
        """Make an empty database, or a copy of the one at this URL, and return its URL."""
        template = copy_of.rpartition("/")[2] if copy_of else "template1"
        name = f"db_{uuid.uuid4().hex}"
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        return self._url(name)

    def _url(self, name):
        return f"postgresql://postgres@127.0.0.1:{self.port}/{name}"

    def _run(self, name, *arguments):
        command = [self._bin / name, *arguments, "-D", self._folder / "data"]
        subprocess.run(command, user=self._user, cwd=self._folder, check=True, stdout=subprocess.DEVNULL)
