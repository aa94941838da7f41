"""This module determines what vendors' code goes on to do in a document, and what the browser makes of that."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from embedlint.browser.window import Cause, FeatureVerdict, ScriptLoad, Window
from embedlint.core.content import Frame, Loader, PackageUse, Script
from embedlint.core.source import Span
from embedlint.core.urls import Url, parse_url
from embedlint.core.values import HOLE, Text
from embedlint.data.vendors import applies, loader_at, package_use
from embedlint.data.vendors.entry import Use, Vendor


class VendorCode(NamedTuple):
    vendor: Vendor
    use: Use
    span: Span  # where the page brings it in
    url: Url | None = None  # that of a script; `None` for the use of a package

    @property
    def frame_urls(self) -> list[Url]:
        """Return the frame's usual URL, and then those that an option can choose."""
        return [url for written in self.use.frame.split() if (url := parse_url(written, self.url))]

    def frames(self, window: Window) -> list[Window]:
        span = self.span
        allow = Text("; ".join(f"{feature} *" for feature in self.use.delegates.split()), span)
        return [window.embed(Frame(span, Text(str(url), span), allow)) for url in self.frame_urls]

    def refused_frame(self, window: Window) -> FeatureVerdict | None:
        """Return the CSP's refusal, if it takes the frame at none of its URLs."""
        verdicts = [frame.loads for frame in self.frames(window)]
        refused = verdicts and all(verdict.cause is Cause.CSP for verdict in verdicts)
        return verdicts[0] if refused and not self.may_be_among(verdicts[0].entry) else None

    def refused_scripts(self, window: Window) -> list[ScriptLoad]:
        """Return the refused scripts among those that a script loads in its turn.

        A package's own are among the window's.
        """
        span, urls = self.span, self.use.scripts.split() if self.url else ()
        loads = (window.run(Script(span, Text(url, span), Loader.ELEMENT, nonce=Text(HOLE, span))) for url in urls)
        return [load for load in loads if load.runs.cause is Cause.CSP]

    def may_be_among(self, listed: tuple[str, ...]) -> bool:
        """Where the frame's subdomain is not known, any that a policy lists may be the one."""
        domains = [url.origin.host[1:] for url in self.frame_urls if url.origin.host.startswith("*.")]
        return any(domain in source for domain in domains for source in listed)


def code_of_script(load: ScriptLoad) -> VendorCode | None:
    written, found = load.script.url, load.url and loader_at(load.url)
    if written and found and applies(found[1], written.span.source):
        return VendorCode(*found, written.span, load.url)
    return None


def vendor_code_in(window: Window) -> Iterator[VendorCode]:
    """Yield the vendors' code in a document, less what cannot run."""
    yield from filter(None, (code_of_script(load) for load in window.scripts if load.runs.holds is not False))
    for item in window.uses:
        if isinstance(item, PackageUse):
            vendor, use = package_use(item.package, item.name)
            if applies(use, item.span.source):
                yield VendorCode(vendor, use, item.span)
