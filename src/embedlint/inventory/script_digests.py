"""The hash of a script's code, wherever it can be known."""

from __future__ import annotations

from embedlint.browser.integrity import parse_hashes
from embedlint.browser.window import ScriptLoad
from embedlint.core.digests import digests_of, inline_digests_of
from embedlint.core.records import record
from embedlint.core.values import HOLE
from embedlint.pages.model import Page
from embedlint.project.files import Project


@record
class ScriptDigests:
    project: Project | None = None  # a capture has none

    def of(self, load: ScriptLoad, page: Page) -> str:
        """Return the SHA-384 of the code that was served or is in the repository, or else the hash that pins it."""
        script = load.script
        digests = script.digests
        if self.project and script.url is None and script.code and HOLE not in script.code.text:
            digests = inline_digests_of(script.code.text)
        elif self.project and load.url and load.url.origin == page.site.origin and page.site.respond:
            file = page.site.respond(load.url.path).file
            if file and file.endswith((".js", ".mjs")) and (data := self.project.data(file)):
                digests = digests_of(data)
        pins = [pin for pin in script.integrity.value.split() if parse_hashes(pin)] if script.integrity else []
        return next((digest for digest in digests if digest.startswith("sha384-")), max(pins, default=""))
