import pytest


@pytest.fixture
def run_id(api):
    """Candidate 1, with the folder `model` and a file beside it; and the empty model `m`."""
    run_id = api.new_run(api.new_experiment("sweep"))
    api.upload("candidate:1/model/w.txt", b"first")
    api.upload("candidate:1/notes.txt", b"notes")
    api.post("registered-models/create", name="m")
    return run_id
