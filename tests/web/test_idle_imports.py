import pytest


@pytest.mark.once
def test_the_server_leaves_out_what_it_may_never_need(make_instance):
    loaded = "sorted({'authlib', 'joserfc', 'requests', 'graphql', 'msgspec'} & set(sys.modules))"
    code = f"import sys, config.urls; print({loaded}); import requests"
    assert make_instance().run("shell", "--no-imports", "-c", code).stdout.endswith("['msgspec']\n")
