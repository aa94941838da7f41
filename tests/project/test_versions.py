import pytest
from support import project_of

from embedlint.project.versions import Ecosystem, dependency_version

NPM, PYTHON, RUBY, COMPOSER, NUGET, MAVEN, GO = Ecosystem
RANGE = {"web/package.json": '{"dependencies": {"@a/b-c": "^9", "@a/b": "^2.1"}}'}
PARENT = "<parent><artifactId>starter</artifactId>\n<version>3.4.1</version></parent>"


@pytest.mark.parametrize(
    ("ecosystem", "name", "files", "expected"),
    [
        (NPM, "@a/b", RANGE, (2, 1, 0)),
        (NPM, "b", RANGE, None),
        (NPM, "b", {"package.json": '{"b": "latest"}'}, None),
        (NPM, "b", {"package.json": '{"b": ">=2"}'}, None),
        (NPM, "b", {"package.json": '{"b": "^2 || ^3"}'}, (3, 0, 0)),
        (NPM, "@a/b", RANGE | {"package-lock.json": '{"node_modules/@a/b": {\n"version": "2.4.1"}}'}, (2, 4, 1)),
        (NPM, "@a/b", RANGE | {"yarn.lock": '"@a/b@^2.1":\r\n  version "2.4.1"\r\n'}, (2, 4, 1)),
        (NPM, "@a/b", RANGE | {"yarn.lock": '"@a/b@npm:^1":\n  version: 1.4.1\n'}, (2, 1, 0)),
        (NPM, "@a/b", RANGE | {"pnpm-lock.yaml": "p:\n  '@a/b@3.0.0':\n  '@a/b@2.4.1':\n  '@a/b@1.0.0':"}, (2, 4, 1)),
        (NPM, "@a/b", RANGE | {"bun.lock": '"@a/b": ["@a/b@2.4.1", ""]'}, (2, 4, 1)),
        (NPM, "b", {"web/package.json": '{"b": "catalog:"}', "pnpm-lock.yaml": "p:\n  b@4.1.0:"}, (4, 1, 0)),
        (PYTHON, "django-csp", {"requirements.txt": "django==5.1\nDjango_CSP[jinja2]==3.8 # old\n"}, (3, 8, 0)),
        (PYTHON, "django", {"requirements/base.txt": "django-csp==3.8\nDjango<6,>=5.1\n"}, (5, 1, 0)),
        (PYTHON, "django", {"pyproject.toml": 'dependencies = ["django>=4.2"]'}, None),
        (PYTHON, "django", {"pyproject.toml": 'django = {version = "^4.2"}'}, (4, 2, 0)),
        (PYTHON, "django", {"uv.lock": 'name = "django"\nversion = "6.1"'}, (6, 1, 0)),
        (PYTHON, "django", {"Pipfile.lock": '"django": {"hashes": ["a"], "version": "==6.1"}'}, (6, 1, 0)),
        (RUBY, "rails", {"Gemfile": 'gem "rails", "~> 7.1.2", ">= 7.1.2.1"'}, (7, 1, 2)),
        (RUBY, "rails", {"Gemfile.lock": "GEM\n    a (1)\n      rails (>= 5)\n    rails (8.1.0)\n"}, (8, 1, 0)),
        (COMPOSER, "a/b", {"composer.lock": '{"name": "a/b",\n "version": "v3.2.1"}'}, (3, 2, 1)),
        (NUGET, "A.B", {"web/Web.csproj": '<PackageReference Include="A.B" Version="1.3.1" />'}, (1, 3, 1)),
        (NUGET, "A.B", {"Directory.Packages.props": '<PackageVersion Include="A.B" Version="0.24" />'}, (0, 24, 0)),
        (MAVEN, "starter", {"pom.xml": PARENT}, (3, 4, 1)),
        (MAVEN, "org.a.boot", {"build.gradle.kts": 'plugins { id("org.a.boot") version "4.0.1" }'}, (4, 0, 1)),
        (GO, "a.example/fiber", {"go.mod": "require (\n\ta.example/fiber/v3 v3.0.1\n)"}, (3, 0, 1)),
    ],
)
def test_version(tmp_path, ecosystem, name, files, expected):
    assert dependency_version(project_of(tmp_path, files), "web/src", ecosystem, name) == expected


def test_a_lock_file_that_is_too_large_leaves_the_manifest_to_decide(tmp_path):
    project = project_of(tmp_path, RANGE | {"package-lock.json": b" " * 5_000_001})
    assert dependency_version(project, "web", NPM, "@a/b") == (2, 1, 0)
    assert not project.unchecked
