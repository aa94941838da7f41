"""This module presents a folder as it would be with some files rewritten or added."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import field

from embedlint.core.records import record
from embedlint.project.folder import Folder
from embedlint.project.tree import Listing


@record
class FolderWithDrafts(Folder):
    drafts: Mapping[str, str] = field(default_factory=dict)

    def listing(self) -> Listing:
        """A file that exists and is not listed, such as one that git ignores, stays out."""
        listing = super().listing()
        added = {path for path in self.drafts if not Folder.is_file(self, path)}
        return listing._replace(files=sorted(added.union(listing.files)))

    def load(self, path: str) -> bytes:
        return self.drafts[path].encode(errors="surrogateescape") if path in self.drafts else super().load(path)

    def stamp(self, path: str) -> str:
        return "" if path in self.drafts else super().stamp(path)

    def is_file(self, path: str) -> bool:
        return path in self.drafts or super().is_file(path)
