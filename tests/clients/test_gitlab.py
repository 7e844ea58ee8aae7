"""GitLab's clients, and the curl lines of its docs, against a real server."""

import hashlib
import json
import subprocess

import gitlab
import pytest

from tests.support.processes import ROOT, program

pytestmark = pytest.mark.once


def test_gitlab_mlops_runs_its_whole_flow(live, tmp_path):
    assert live.run_python(ROOT / "tests/clients/scripts/gitlab_flow.py", client="mlflow2", cwd=tmp_path).endswith(
        "done\n"
    )


def test_python_gitlab_lists_packages_and_moves_generic_files(live):
    project = gitlab.Gitlab(live.instance.url, private_token=live.token).projects.get(live.path)
    live.api().new_run()
    project.generic_packages.upload("ml_experiment_0", "1", "dir/w.bin", data=b"weights")
    for n in range(24):
        uploaded = project.generic_packages.upload("tool", f"1.{n}", "a.txt", data=b"a", select="package_file")

    assert uploaded.file_sha256 == hashlib.sha256(b"a").hexdigest()
    assert project.generic_packages.download("ml_experiment_0", "1", "dir/w.bin") == b"weights"
    assert live.api().download("candidate:1/dir/w.bin") == b"weights"
    assert len(project.packages.list(get_all=True)) == 25

    [package] = project.packages.list(package_name="ml_experiment")
    [file] = project.packages.get(package.id).package_files.list()
    assert (file.file_name, file.size) == ("dir/w.bin", 7)
    file.delete()
    assert package.package_files.list() == []
    package.delete()
    with pytest.raises(gitlab.GitlabGetError, match="404"):
        project.packages.get(package.id)


def test_curl_makes_an_experiment_and_uploads_a_candidates_file(live):
    def curl(*arguments, **options):
        command = [program("curl"), "--silent", "--fail-with-body", "--header", f"Authorization: Bearer {live.token}"]
        return subprocess.run([*command, *arguments], check=True, capture_output=True, **options).stdout

    made = curl("-X", "POST", "-d", "name=my_cool_experiment", f"{live.url}/ml/mflow/api/2.0/mlflow/experiments/create")
    assert json.loads(made) == {"experiment_id": "1"}
    live.api().new_run("1")

    license, url = ROOT / "LICENSE", f"{live.url}/packages/ml_models/candidate:1/files/path/to/file"
    assert curl("--upload-file", license, f"{url}.md") == b'{"message":"201 Created"}'
    curl("--upload-file", "-", f"{url}.chunked", input=license.read_bytes())
    curl("--request", "PUT", "--form", f"file=@{license}", f"{url}.form")
    assert {curl(f"{url}.{way}") for way in ("md", "chunked", "form")} == {license.read_bytes()}
    assert curl("--range", "4-10", f"{url}.md") == b"License"
