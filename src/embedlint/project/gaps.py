"""This module handles what a listing does not enter: submodules, nested repositories and links that lead out."""

from __future__ import annotations

from collections.abc import Callable

from embedlint.core.source import Unchecked
from embedlint.data.file_types import MEDIA_SUFFIXES
from embedlint.project.paths import lineage, path_matcher
from embedlint.project.settings import Settings
from embedlint.project.skip_rules import skipped_folders
from embedlint.project.tree import LEAVES_PROJECT, UNLISTED, Tree

# A folder that holds only such files can put no frame or script in a page, and sets no header.
_INERT = (
    *MEDIA_SUFFIXES,
    *(".css", ".scss", ".txt", ".csv", ".po", ".proto", ".sql", ".c", ".h", ".cc", ".cpp", ".sh"),
    *("license", "readme", "readme.md", "makefile", ".gitignore", ".gitattributes", ".gitkeep"),
)


def list_files(tree: Tree, settings: Settings, note: Callable[[Unchecked], None]) -> list[str]:
    """List the project's files.

    A gap is entered if `include` names it, and otherwise noted, unless it could not matter.
    """
    files, gaps = tree.listing()
    if not gaps:
        return files
    excluded, included, known = path_matcher(settings.exclude), path_matcher(settings.include), set(files)
    for folder, cause in sorted(gaps.items()):
        if cause == UNLISTED:
            note(Unchecked(folder or ".", None, "this folder or its .gitignore cannot be read", broken=True))
        elif excluded(f"{folder}/"):
            continue
        elif included(f"{folder}/") and cause != LEAVES_PROJECT and (inner := tree.nested_files(folder)):
            files = sorted([*files, *(f"{folder}/{path}" for path in inner)])
        elif folder not in skipped_folders(lineage(folder), known) and _could_matter(tree, folder, cause):
            entered = "run embedlint there" if cause == LEAVES_PROJECT else "check it out and name it under `include`"
            note(Unchecked(folder, None, f"its files are not read: {cause}", f"{entered}, or name it under `exclude`"))
    return files


def _could_matter(tree: Tree, folder: str, cause: str) -> bool:
    inner = [] if cause == LEAVES_PROJECT else tree.nested_files(folder)
    return not inner or not all(path.lower().endswith(_INERT) for path in inner)
