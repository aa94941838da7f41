"""The cheap test for whether a file names a policy header."""

from __future__ import annotations

from embedlint.core.headers import POLICY_HEADERS
from embedlint.data.file_types import BINARY_SUFFIXES
from embedlint.project.facts import fact
from embedlint.project.files import Project
from embedlint.project.words import Words

MAX_SOURCE_BYTES = 1_000_000  # a larger file is data or a bundle

SCRIPT_ENDINGS = (".js", ".mjs", ".cjs", ".ts", ".mts", ".cts")
# Code and configuration. If such a file cannot be read, the run says so.
SOURCE_ENDINGS = (
    *(".yaml", ".yml", ".toml", ".json", ".xml", ".config", ".cfg", ".conf", ".ini", ".properties", ".vcl", ".tpl"),
    *(".tf", ".tfvars", ".hcl", ".bicep", ".nix", ".php", ".rb", ".go", ".java", ".kt", ".scala", ".groovy", ".cs"),
    *(".rs", ".ex", ".exs", ".erl", ".gleam", ".lua", ".pl", ".pm", ".psgi", ".clj", ".edn", ".hs", ".ml", ".fs"),
    *(".vb", ".kts", ".swift", ".dart", ".cr", ".nim", ".zig", ".c", ".cc", ".cpp", ".cfc", ".jl", ".py", ".sh"),
    *(".jsx", ".tsx", *SCRIPT_ENDINGS),
)
# Prose, markup, styles, tables and media set no header.
_OTHER_ENDINGS = (
    *(".md", ".mdx", ".mdc", ".markdown", ".rst", ".txt", ".adoc", ".tex", ".po", ".pot", ".xlf", ".xliff"),
    *(".html", ".htm", ".svg", ".css", ".scss", ".sass", ".less", ".map", ".lock", ".log", ".snap", ".patch", ".diff"),
    *(".csv", ".tsv", ".sql", ".jsonl", ".ndjson", ".ipynb", ".har", ".sarif", ".http", ".feature", ".bak", ".old"),
    *BINARY_SUFFIXES,
    *(".orig", "readme", "changelog", "changes", "news"),
    ".htaccess",  # Apache's model knows when one has no effect
)
NAME_STEMS = Words.of(
    stem.encode() for key in POLICY_HEADERS for stem in (key, key.replace("-", ""), key.replace("-", "_"))
)
# Every stem ends with one of these, which are searched for without first making a lower-case copy of the file.
_NAME_ENDS = Words.of(
    spelling.encode()
    for end in ("olicy", "rame-Options", "gent-Cluster", "rigin-Trial")
    for spelling in (end, end.lower(), end.upper())
)


def files_naming_a_header(project: Project) -> list[str]:
    """List the files that name a policy header.

    Workflows hold no pages, so they are not linted, but they may configure a CDN.
    """
    workflows = (path for path in project.skipped if path.startswith(".github/workflows/"))
    return [path for path in (*project.paths, *workflows) if names_a_policy_header(project, path)]


def names_a_policy_header(project: Project, path: str) -> bool:
    lowered = path.lower()
    if lowered.endswith(SOURCE_ENDINGS):
        return project.learn(path, _names_a_header)
    return not lowered.endswith(_OTHER_ENDINGS) and project.skim(path, _names_a_header)


@fact
def _names_a_header(data: bytes) -> bool:
    return len(data) < MAX_SOURCE_BYTES and bool(_NAME_ENDS.among(data)) and bool(NAME_STEMS.among(data.lower()))
