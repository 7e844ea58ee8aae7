from packages_app.models import Package
from tests.support.api import assert_invalid, assert_missing, content_of, ok
from tracking import selectors
from tracking.models import Candidate
from tracking.services.candidates import move_candidate


def generic(api, rest):
    return f"{api.root}/packages/generic/{rest}"


def test_a_generic_upload_links_its_package_to_the_candidate(api, actor):
    run_id = api.new_run(api.new_experiment("x"))
    ok(api.send("PUT", generic(api, "ml_experiment_1/1/a.txt"), b"a"), 201)
    api.upload("candidate:1/b.txt", b"b")

    package = Package.objects.get()
    assert (package.type, package.name, package.version, package.candidate.eid) == (
        "generic",
        "ml_experiment_1",
        "1",
        run_id,
    )
    assert api.names("candidate:1") == ["a.txt", "b.txt"]
    move_candidate(actor, run_id, selectors.get_experiment(actor.project, 0))
    for name in ("ml_experiment_0", "ml_experiment_1"):
        assert content_of(api.send("GET", generic(api, f"{name}/1/b.txt"))) == b"b"


def test_a_generic_upload_for_the_wrong_experiment_or_no_candidate_is_refused(api):
    api.new_run()

    assert_missing(api.send("PUT", generic(api, "ml_experiment_5/1/a"), b"a"), "is in ml_experiment_0")
    assert_missing(api.send("PUT", generic(api, "ml_experiment_0/2/a"), b"a"), "iid 2")
    assert_invalid(api.send("PUT", generic(api, "my%20tool/1/a"), b"a"), "package_name")
    assert not Package.objects.exists()


def test_packages_are_filtered_sorted_and_paged_as_in_gitlab(api):
    api.new_run()
    api.upload("candidate:1/a", b"a")
    for name in ("Tool-b", "tool-a", "tool_c"):
        api.send("PUT", generic(api, f"{name}/1.0/a"), b"a")

    def names(query):
        return [package["name"] for package in ok(api.send("GET", f"{api.root}/packages?{query}"))]

    assert names("package_type=ml_model") == ["ml_experiment_0"]
    assert names("package_name=TOOL-&order_by=name&sort=desc") == ["tool-a", "Tool-b"]
    assert names("package_name=l_c") == ["tool_c"]
    assert names("per_page=3&page=2") == ["tool_c"]
    first = api.send("GET", f"{api.root}/packages?per_page=3")
    assert (first["X-Total"], first["X-Next-Page"], first["X-Prev-Page"]) == ("4", "2", "")
    assert f'<http://testserver{api.root}/packages?page=2&per_page=3>; rel="next"' in first["Link"]
    assert_invalid(api.send("GET", f"{api.root}/packages?order_by=size"), "order_by")


def test_a_candidate_whose_package_is_deleted_can_upload_again(api):
    api.new_run()
    api.upload("candidate:1/a", b"a")

    assert api.send("DELETE", f"{api.root}/packages/{Package.objects.get().pk}").status_code == 204
    assert Candidate.objects.get().package is None
    api.upload("candidate:1/b", b"b")
    assert api.names("candidate:1") == ["b"]
