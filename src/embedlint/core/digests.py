"""This module computes the hashes of a script, as `integrity` and a Content Security Policy write them."""

from __future__ import annotations

import re

Digests = tuple[str, ...]  # "sha256-…", "sha384-…" and "sha512-…"; empty when the bytes are not known


def written_hash(data: bytes, algorithm: str) -> str:
    import base64
    import hashlib

    return f"{algorithm}-{base64.b64encode(hashlib.new(algorithm, data).digest()).decode()}"


def digests_of(data: bytes) -> Digests:
    return tuple(written_hash(data, algorithm) for algorithm in ("sha256", "sha384", "sha512"))


def inline_digests_of(code: str) -> Digests:
    """Hash inline code as the HTML parser hands it over, with its line ends made LF."""
    return digests_of(re.sub(r"\r\n?", "\n", code).encode(errors="replace"))
