import json

import pytest
from support import sent


@pytest.mark.parametrize(("stated", "expected"), [(None, "same-origin"), ("origin", "origin"), ("", "")])
def test_azure_sends_a_referrer_policy_of_its_own(tmp_path, stated, expected):
    config = {"globalHeaders": {} if stated is None else {"Referrer-Policy": stated}}
    files = {"staticwebapp.config.json": json.dumps(config), "index.html": "<!doctype html>"}
    assert sent(tmp_path, files, "/", header="referrer-policy") == [expected]
