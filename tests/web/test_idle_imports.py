import pytest


@pytest.mark.once
def test_the_server_leaves_out_what_drf_would_load_for_nothing(make_instance):
    code = "import sys, config.urls; print(sorted({'requests', 'msgspec'} & set(sys.modules))); import requests"
    assert make_instance().run("shell", "--no-imports", "-c", code).stdout.endswith("['msgspec']\n")
