import hashlib
import html
import io
import re
import threading
import zipfile

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from artifacts.views.previews import TEXT_BYTES
from config import environment
from packages_app.api import transfers
from packages_app.models import PackageFile
from packages_app.selectors import Tree
from packages_app.storage import blob_storage
from tests.support.factories import make_registered_version, make_trained_candidate, upload_files
from tests.support.pages import html_of, query_count, submit
from tracking.services import logged_models

CANDIDATE = "/team/vision/-/ml/candidates/1"
FILES = f"{CANDIDATE}/artifacts"


@pytest.fixture
def candidate(actor):
    return make_trained_candidate(actor)[0]


def links(client, url):
    return {entry.name: link for entry, _, link in client.get(url).context["rows"]}


def unzipped(response):
    with zipfile.ZipFile(io.BytesIO(response.getvalue())) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def upload(client, url, contents, **fields):
    return submit(client, url, uploads=[SimpleUploadedFile(*each) for each in contents.items()], **fields)


def stored(owner):
    owner.refresh_from_db()
    return list(Tree(owner.package_id).checksums())


@pytest.mark.parametrize("name", ["a b.txt", "Křivka.html", "50% #1?;=.txt", "<img src=x>.md"])
def test_every_file_has_a_page_with_its_checksum_and_downloads(actor, candidate, developer, name):
    upload_files(actor, candidate, {f"d/{name}": b"content"})
    response = developer.get(links(developer, links(developer, FILES)["d"])[name])
    assert hashlib.sha256(b"content").hexdigest() in html_of(response)
    assert "<img src=x>" not in response.text
    download = developer.get(response.context["download_url"])
    assert (download.getvalue(), download["Content-Disposition"][:10]) == (b"content", "attachment")


def test_logged_models_are_in_the_candidates_tree(actor, candidate, developer):
    folder = links(developer, FILES)["model"]
    assert list(links(developer, folder)) == ["MLmodel", "model.pkl", "requirements.txt"]
    page = html_of(developer.get(f"{FILES}/model/requirements.txt", follow=True))
    assert "scikit-learn==1.5.0" in page
    tree = re.findall(r'class="entry (\w+)"[^>]*>([^<]*)', page)
    assert [name for _, name in tree] == ["model", "MLmodel", "model.pkl", "requirements.txt", "notes"]
    assert developer.get(FILES, {"model": make_trained_candidate(actor)[1].eid}).status_code == 404


@pytest.mark.parametrize(("path", "status"), [("gone.txt", 404), ("notes/../x", 400), ("a%5Cb", 400)])
def test_a_missing_or_bad_path_is_refused(candidate, developer, path, status):
    assert developer.get(f"{FILES}/{path}").status_code == status


def test_five_thousand_files_come_in_pages_at_no_more_queries(actor, candidate, developer):
    few = [query_count(developer, url) for url in (FILES, f"{FILES}/notes")]
    file = Tree(candidate.package_id).file("notes/readme.md")
    PackageFile.objects.bulk_create(
        PackageFile(package=file.package, blob=file.blob, path=f"notes/{n}.txt") for n in range(5000)
    )
    for _ in range(3):
        logged_models.create_logged_model(actor, candidate.experiment, source_run_id=candidate.eid)
    assert [query_count(developer, url) for url in (FILES, f"{FILES}/notes")] == few
    assert list(links(developer, f"{FILES}/notes?page=50")) == [f"{n}.txt" for n in range(4900, 5000)]
    assert len(html_of(developer.get(f"{FILES}/notes/2500.txt"))) < 20_000


def test_a_zip_has_a_folder_or_everything_with_the_logged_models(actor, candidate, developer):
    upload_files(actor, candidate, {"notes/é/empty": b""})
    assert unzipped(developer.get(f"{FILES}/notes?download")) == {"readme.md": b"# Notes", "é/empty": b""}
    assert unzipped(developer.get(f"{FILES}?download"))["model/model.pkl"] == b"0.1"
    upload_files(actor, candidate, {"model": b"a file with the logged model's name"})
    members = unzipped(developer.get(f"{FILES}?download"))
    assert {"model", f"model-{candidate.logged_models.get().eid}/model.pkl"} < set(members)


@pytest.mark.once
def test_previews_and_zips_come_from_s3_too(actor, developer, s3, settings):
    settings.STORAGES = {**settings.STORAGES, "default": environment.storage(s3.new_storage_url(), None)}
    contents = {"t.csv": b"a,b\n1,2\n", "long.txt": b"line\n" * 10**6, "empty": b"", "p.svg": b"<svg/>", "lost": b"x"}
    candidate = upload_files(
        actor, make_trained_candidate(actor)[0], {f"d/{name}": content for name, content in contents.items()}
    )

    assert developer.get(f"{FILES}/d/t.csv").context["preview"].rows == [["a", "b"], ["1", "2"]]
    assert developer.get(f"{FILES}/d/long.txt").context["preview"].text.encode() == contents["long.txt"][:TEXT_BYTES]
    assert developer.get(f"{FILES}/d/p.svg?embed").getvalue() == b"<svg/>"
    assert unzipped(developer.get(f"{FILES}/d?download")) == contents
    blob_storage().remove(Tree(candidate.package_id).file("d/lost").blob.key)
    assert "missing from the storage" in html_of(developer.get(f"{FILES}/d/lost"))


def test_transfers_take_a_slot_and_give_it_back(candidate, developer, monkeypatch):
    monkeypatch.setattr(transfers, "_slots", threading.BoundedSemaphore(1))
    held = developer.get(f"{FILES}?download")
    assert developer.get(f"{FILES}?download").status_code == 429
    assert developer.post(f"{CANDIDATE}/upload").status_code == 429
    assert "busy with other transfers" in html_of(developer.get(f"{FILES}/notes/readme.md"))
    held.getvalue()
    assert unzipped(developer.get(f"{FILES}/notes?download"))


def test_a_file_whose_bytes_are_lost_says_so(candidate, developer):
    blob_storage().remove(Tree(candidate.package_id).file("notes/readme.md").blob.key)
    assert "missing from the storage" in html_of(developer.get(f"{FILES}/notes/readme.md"))


@pytest.mark.parametrize("name", ["plot.html", "plot.SVG"])
def test_html_and_svg_are_drawn_only_in_a_sandbox(actor, candidate, developer, name):
    upload_files(actor, candidate, {name: b"<script>draw()</script>"})
    assert "draw()" not in html_of(developer.get(f"{FILES}/{name}"))
    assert "&lt;script&gt;draw()" in html_of(developer.get(f"{FILES}/{name}?source"))
    first = developer.get(f"{FILES}/{name}?embed")
    first.getvalue()
    for response in (first, developer.get(f"{FILES}/{name}?embed", headers={"If-None-Match": first["ETag"]})):
        assert response["Content-Security-Policy"].startswith("sandbox allow-scripts; default-src 'none'")
    alone = developer.get(f"{FILES}/{name}?embed", headers={"Sec-Fetch-Dest": "document"})
    assert (alone["Content-Disposition"][:10], len(alone.getvalue())) == ("attachment", 23)


def test_a_tables_cells_stay_text(actor, candidate, developer):
    upload_files(actor, candidate, {"t.csv": b"<i>,b\n<u>,2\n"})
    page = html_of(developer.get(f"{FILES}/t.csv"))
    assert "<th>&lt;i&gt;</th>" in page
    assert "<td>&lt;u&gt;</td><td>2</td>" in page


def test_files_are_uploaded_and_replace_others_only_when_asked(candidate, developer):
    url = f"{CANDIDATE}/upload"
    assert "Uploaded 2 files" in upload(developer, url, {"a.txt": b"a", "empty": b""}, folder=" /plots\\final/ ")
    assert stored(candidate) == ["notes/readme.md", "plots/final/a.txt", "plots/final/empty"]
    assert "already there" in upload(developer, url, {"new": b"", "readme.md": b"b"}, folder="notes")
    assert "cannot contain '..'" in html.unescape(upload(developer, url, {"new": b""}, folder="../x"))
    assert len(stored(candidate)) == 3
    upload(developer, url, {"readme.md": b"b"}, folder="notes", replace="on")
    assert developer.get(f"{FILES}/notes/readme.md?download").getvalue() == b"b"


def test_too_large_an_upload_is_refused(candidate, developer, settings):
    settings.MAX_FILE_BYTES = 1024
    response = developer.post(f"{CANDIDATE}/upload", {"uploads": SimpleUploadedFile("a", b"a" * 2000)})
    assert "at most 1.0" in html_of(response, 400)
    assert stored(candidate) == ["notes/readme.md"]


def test_deleting_says_what_goes_and_leads_to_what_is_left(actor, candidate, developer):
    upload_files(actor, candidate, {"d/e/1": b"1", "d/e/2": b"2", "d/e.txt": b""})
    assert "deletes 2 files" in html_of(developer.get(f"{CANDIDATE}/delete_files?path=d/e"))
    assert developer.post(f"{CANDIDATE}/delete_files?path=d/e").url == f"{FILES}/d"
    assert developer.post(f"{CANDIDATE}/delete_files?path=d/e.txt").url == FILES
    assert developer.post(f"{CANDIDATE}/delete_files").status_code == 404
    assert stored(candidate) == ["notes/readme.md"]


def test_a_locked_version_is_browsed_but_not_changed(actor, developer):
    version = make_registered_version(actor)
    url = version.get_absolute_url()
    assert "/upload" not in html_of(developer.get(f"{url}/artifacts"))
    assert "are locked" in upload(developer, f"{url}/upload", {"a": b""})
    assert "are locked" in submit(developer, f"{url}/delete_files?path=MLmodel")
    assert list(unzipped(developer.get(f"{url}/artifacts?download"))) == ["MLmodel", "model.pkl", "requirements.txt"]
