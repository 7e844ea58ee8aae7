"""Nodes behind nginx, with TLS, a path prefix and the configuration in docs/deployment.md."""

import re
import subprocess
from contextlib import contextmanager

import requests

from tests.support.api import Api
from tests.support.certificates import server_context
from tests.support.instance import ADMIN_PASSWORD, LiveProject
from tests.support.processes import ROOT, free_port, kill_group, program, wait_until
from tests.support.s3 import KEYS

PREFIX = "/tools/ml"


@contextmanager
def nginx(folder, port, nodes):
    """Run nginx before one node or two, and give the path of its certificate."""
    _, certificate = server_context(folder, "IP:127.0.0.1")
    servers = [f"server 127.0.0.1:{node.port};" for node in nodes]
    site = re.search(r"```nginx\n(.*?)```", (ROOT / "docs/deployment.md").read_text(), re.DOTALL)[1]
    for documented, here in {
        "server 10.0.0.11:8000;": servers[0],
        "server 10.0.0.12:8000;": "".join(servers[1:]),
        "listen 443": f"listen 127.0.0.1:{port}",
        "/etc/ssl/shortlist/fullchain.pem": str(certificate),
        "/etc/ssl/shortlist/privkey.pem": str(folder / "key.pem"),
    }.items():
        assert documented in site
        site = site.replace(documented, here)
    scratch = "".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid pid; events {{}} http {{ access_log off; {scratch}\n{site} }}"
    )
    command = [program("nginx", also_in=["/usr/sbin"]), "-p", folder, "-c", "nginx.conf", "-e", "stderr"]
    process = subprocess.Popen(command, start_new_session=True)
    try:
        yield str(certificate)
    finally:
        kill_group(process)


class Site:
    """One instance as its users reach it. Make each node with `settings`, and then serve them with `before`."""

    def __init__(self, database_url, storage_url):
        self.port = free_port()
        self.url = f"https://127.0.0.1:{self.port}{PREFIX}"
        self.settings = {
            "SHORTLIST_DATABASE_URL": database_url,
            "SHORTLIST_STORAGE_URL": storage_url,
            "SHORTLIST_PUBLIC_URL": self.url,
            "SHORTLIST_SECRET_KEY": "one key for all nodes, and for tests alone",
            "SHORTLIST_TRUSTED_PROXIES": "127.0.0.1",
            **{name.upper(): value for name, value in KEYS.items()},
        }

    @contextmanager
    def before(self, nodes, folder):
        """Run the proxy before these running nodes."""
        self.nodes = nodes
        with nginx(folder, self.port, nodes) as self.certificate:
            wait_until(lambda: self.session().get(f"{self.url}/health/ready").ok, "nginx")
            yield self

    def session(self):
        """Return a session of `requests` that trusts the proxy."""
        session = requests.Session()
        session.trust_env, session.verify = False, self.certificate
        return session

    def signed_in_session(self):
        session, form = self.session(), f"{self.url}/users/sign_in"
        session.get(form)
        csrf = session.cookies["shortlist_csrf"]
        fields = {"username": "admin", "password": ADMIN_PASSWORD, "csrfmiddlewaretoken": csrf}
        assert session.post(form, fields, headers={"Referer": form}).url == f"{self.url}/"
        return session

    def new_project(self):
        project = self.nodes[0].new_project()
        return ProxiedProject(self, project.id, project.path, project.token)


class ProxiedProject(LiveProject):
    """A project whose `instance` is a Site."""

    @property
    def environment(self):
        trust = dict.fromkeys(["REQUESTS_CA_BUNDLE", "SSL_CERT_FILE"], self.instance.certificate)
        return super().environment | trust

    def api(self):
        session = self.instance.session()

        def send(method, url, body, headers):
            return session.request(method, self.instance.url + url, data=body, headers=headers, timeout=120)

        return Api(send, self.id, self.token)
