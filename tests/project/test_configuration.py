"""`.embedlint.yaml`, and the JSON Schema that describes it to editors."""

import json
import re

import jsonschema
import pytest
import yaml
from support import REPOSITORY, run, write

from embedlint.core.errors import UsageError
from embedlint.core.findings import LEVELS
from embedlint.core.source import Source
from embedlint.project.config_file import SITE_KEYS, read_settings, readers
from embedlint.project.folder import Folder
from embedlint.rules import RULES

SCHEMA = json.loads((REPOSITORY / "docs" / "embedlint.schema.json").read_bytes())
EVERYTHING = re.search(r"(?s)```yaml\n(.*?)```", (REPOSITORY / "docs" / "configuration.md").read_text("utf-8"))[1]
FILES = {
    "policy/company.yaml": "",
    "deploy/nginx.conf": "",
    "shop/public/index.html": "",
    "shop/templates/login.html": "",
}

WRONG = {
    "exclud: []": "1: unknown key `exclud`; did you mean `exclude`?",
    "version: 2\nfuture: 1": "1: this embedlint reads `version: 1` only",
    "- exclude": "1: expected a mapping of settings, found a list",
    "exclude: dist/": "1: expected a list, found `dist/`",
    "exclude: ['']": "1: expected a string that is not empty",
    "exclude: [[a]]": "1: expected a string, found a list",
    "\nrules:\n  unpined-script: note": "3: unknown rule `unpined-script`; did you mean `unpinned-script`?",
    "rules: {missing-csp: warn}": "1: unknown level `warn`; did you mean `warning`?",
    "sensitive-routes: [admin]": "1: expected a route that starts with `/`",
    "first-party: [https://cdn.example/js]": "1: expected an origin, a host, or a pattern",
    "first-party: ['cdn.*.example']": "1: expected an origin, a host, or a pattern",
    "accepted-vendors: [cdn.example]": "1: expected a mapping of each host or URL prefix to the reason",
    "accepted-vendors:\n  cdn.example:": "2: give a reason for accepting cdn.example",
    "variables: {HOST: [a]}": "1: expected a string, found a list",
    "approved: {camera: [https://a.example]}": "1: expected a mapping",
    "approved: {camera: {a.example: calls}}": "1: expected an origin",
    "approved:\n  camera:\n    https://a.example:": "3: give a reason",
    "accepted-vendors: {a.example: {routes: [/a]}}": "1: give a reason",
    "strict: sure": "1: expected",
    "baseline:": "1: expected a string, found nothing",
    "sites: {origin: https://a.example}": "1: expected a list, found a mapping",
    "sites: [{orgin: https://a.example}]": "1: unknown key `orgin`; did you mean `origin`?",
    "sites: [{origin: a.example}]": "1: expected an origin such as https://app.example",
    "sites: [{origin: https://a.example/shop}]": "1: expected an origin such as https://app.example",
    "sites: [{headers: {/login: tools=()}}]": "1: expected a mapping of header names to values",
    "sites: [{routes: {login: shop/templates/login.html}}]": "1: expected a route that starts with `/`",
}


class Yaml12(yaml.SafeLoader):
    """Editors read YAML 1.2, in which `off` is a string."""


Yaml12.add_constructor("tag:yaml.org,2002:bool", lambda _, node: node.value == "true" or node.value)


def fits_schema(text):
    return jsonschema.Draft7Validator(SCHEMA).is_valid(yaml.load(text, Yaml12))


@pytest.fixture
def read(tmp_path):
    write(tmp_path, FILES)
    return lambda text: read_settings(Source(".embedlint.yaml", text), Folder(str(tmp_path)))


def test_the_schema_names_the_keys_rules_and_levels_that_the_parser_knows():
    jsonschema.Draft7Validator.check_schema(SCHEMA)
    keys = SCHEMA["properties"]
    assert list(keys) == ["version", "extends", *readers(Folder(""))]
    assert tuple(SCHEMA["definitions"]["site"]["properties"]) == SITE_KEYS
    assert sorted(keys["rules"]["propertyNames"]["enum"]) == sorted(rule.name for rule in RULES)
    assert tuple(keys["rules"]["additionalProperties"]["enum"]) == LEVELS


def test_the_manuals_example_uses_every_key(read):
    document = yaml.load(EVERYTHING, Yaml12)
    assert set(document) == set(SCHEMA["properties"])
    assert set(document["sites"][0]) == set(SITE_KEYS)
    assert fits_schema(EVERYTHING)
    settings = read(EVERYTHING)
    (site,) = settings.sites
    assert (site.folder, site.origin, site.root) == ("shop", "https://shop.example", "shop/public")
    assert site.routes == {"/login": "shop/templates/login.html"}
    assert [header.value.value for header in site.headers["/login"]] == ["tools=()"]
    assert settings.rules == {"missing-csp": "warning", "open-schema": "off"}


@pytest.mark.parametrize(
    "text", ["", "# nothing\n", "exclude:\nrules:\nsites:", "variables: {PORT: 8080, DEBUG: true}"]
)
def test_both_accept_empty_values_and_scalars(read, text):
    assert fits_schema(text)
    assert read(text).variables in ({}, {"PORT": "8080", "DEBUG": "true"})


@pytest.mark.parametrize(("text", "message"), WRONG.items())
def test_both_refuse(read, text, message):
    assert not fits_schema(text)
    with pytest.raises(UsageError, match=re.escape(f".embedlint.yaml:{message}")):
        read(text)


@pytest.mark.parametrize(
    "text", ["sites: [{folder: missing}]", "sites: [{root: ..}]", "sites: [{headers-from: [shop]}]"]
)
def test_paths_must_be_in_the_project(read, text):
    with pytest.raises(UsageError, match="the project has no"):
        read(text)


def test_origins_are_normalised(read):
    settings = read("first-party: [HTTPS://CDN.Example:443/, '*.Example.com', localhost:3000]")
    assert settings.first_party == ("https://cdn.example", "*.example.com", "localhost:3000")


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    page = {"index.html": '<script src="https://cdn.example/a-1.0.0.js"></script>'}
    write(tmp_path, {**page, ".embedlint.yaml": b"\xef\xbb\xbfrules:\r\n  unpinned-script: off\r\n"})
    assert run(tmp_path).status == 0


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({".embedlint.yaml": "exclude: [a\nrules: {}"}, ".embedlint.yaml:2"),
        ({".embedlint.yaml": b"\xff\xfee\0x\0"}, ".embedlint.yaml:1"),
        ({".embedlint.yaml": "exclude: [a]\nexclude: [b]"}, ".embedlint.yaml:2"),
        ({".embedlint.yml": "exclude: []"}, "rename it to .embedlint.yaml"),
    ],
)
def test_a_file_that_cannot_be_used_exits_2(tmp_path, files, message):
    result = run(write(tmp_path, files))
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)
    assert message in result.err
