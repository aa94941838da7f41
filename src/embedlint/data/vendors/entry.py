"""The shape of an entry in the table of vendors.

Lists are strings with spaces between their parts. A *place* is a host, which covers its subdomains, with an optional
start of a path; or, when it starts with a slash, the end of a path on any host.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

# What a CSP must hold for code that makes code or styles while it runs.
EVAL = "'unsafe-eval'"
WEBASSEMBLY = f"'wasm-unsafe-eval'|{EVAL}"
INLINE_STYLES = "'unsafe-inline'"


class Use(NamedTuple):
    """What follows from loading a script, or from one use of a package."""

    scripts: str = ""  # URLs
    # One frame. Of several URLs, an option chooses. A path is on the script's host, and `*.` is some subdomain.
    frame: str = ""
    delegates: str = ""  # the features without which that frame fails
    features: str = ""  # those that the page itself must have
    popup: bool = False  # it opens a window that must be able to answer the page
    answers_opener: bool = False  # the page is such a window, and has come back from another site
    only_if: str = ""  # a pattern for the markup that sets it going, in the same file
    unless: str = ""  # a pattern for an option that makes it work in another way, in the same file
    unless_anywhere: str = ""  # the same, for a setting that any script of the project can make
    scripts_since: Mapping[int, str] = {}  # `scripts` from each major version of the package on, newest first
    # What the page itself then asks for. Each URL is needed; `a|b` means that either will do.
    connects: str = ""
    images: str = ""
    styles: str = ""
    fonts: str = ""
    media: str = ""
    workers: str = ""
    compiles: str = ""  # `EVAL` or `WEBASSEMBLY`
    before_version: int = 0  # the package's major version from which it no longer asks for these
    address_option: str = ""  # a pattern for the text before a literal URL that takes the place of `connects`


class Embed(NamedTuple):
    """What a vendor's document needs of the page that frames it, or its images of the page that shows them."""

    features: str = ""  # only those without which it fails
    referrer: bool = False
    lacks_coep: bool = False  # it is known to send no embedder policy


class Package(NamedTuple):
    """The keys of `uses` are lists of names, spelled in three ways:

    - `loadStripe`: an export that is called, constructed or rendered. The default export is `default`.
    - `.locate`: a method that is called on any value, in a file that imports the package or names its global.
    - `.create(payment)`: the same, when its first argument is that string.
    """

    uses: Mapping[str, Use]
    global_name: str = ""  # what a script tag defines; calling it is a use of `default`
    also_named: str = ""  # a rarer word that a file must have too, where the global is a common one
    passed_as_value: bool = False  # its exports are plug-ins, which code hands to another package without a call


class Vendor(NamedTuple):
    name: str
    changing: str = ""  # the places of scripts that change under one URL, judged by the URL of the install snippet
    pinnable: str = ""  # a pattern for those among them that name one build, and so do take a hash
    stock: str = ""  # the places of players whose "copy embed code" hands out an `allow` that the site never chose
    source: str = ""  # where the facts below were read. Those of a package were read in that package
    loaders: Mapping[str, Use] = {}  # by the places of a script or a stylesheet
    embeds: Mapping[str, Embed] = {}  # by the places of a frame or an image
    # From a pattern for a page that refuses to be framed, matched after `://` and `www.`, to the URL to use instead.
    refusals: Mapping[str, str] = {}
    packages: Mapping[str, Package] = {}  # by import specifiers, each of which covers the paths below it
