"""This module determines which tools a document gets from `getTools`.

Across origins three gates must be open: both documents have the `tools` feature, the provider lists the caller in
`exposedTo`, and the caller lists the provider in `fromOrigins`. Within one origin only the first counts.
"""

from __future__ import annotations

from collections.abc import Iterator

from embedlint.browser.origins import describe, same_origin
from embedlint.browser.registration import accepts_origins, names_origin
from embedlint.browser.window import UNKNOWN, Cause, FeatureVerdict, Registration, Window, decide, every, some


def can_discover(caller: Window, provider: Window, registration: Registration) -> FeatureVerdict:
    """Decide whether the caller gets a tool. A refusal names the first gate that is shut."""
    return every(registration.succeeds, caller.api, exposes(provider, registration, caller), requests(caller, provider))


def exposes(provider: Window, registration: Registration, caller: Window) -> FeatureVerdict:
    """Decide the provider's gate: whether the tool is exposed to the caller."""
    tool = registration.tool
    listed = some((same_origin(caller.principal, provider.principal), names_origin(tool.exposed_to, caller.principal)))
    reason = f"`exposedTo` does not list {describe(caller.principal)}"
    return decide(listed, Cause.NOT_EXPOSED, reason, tool.exposed_to.span if tool.exposed_to else tool.name_span)


def requests(caller: Window, provider: Window) -> FeatureVerdict:
    """Decide the caller's gate. One call of `getTools` that lists the provider is enough."""
    if caller.resource is None:
        return UNKNOWN
    if not caller.queries:
        return FeatureVerdict(False, Cause.NOT_REQUESTED, "the caller never calls `getTools`")
    related = same_origin(caller.principal, provider.principal)
    reason = f"`fromOrigins` does not list {describe(provider.principal)}"
    verdicts = []
    for query in caller.queries:
        origins = query.from_origins
        listed = some((related, names_origin(origins, provider.principal)))
        asked = decide(listed, Cause.NOT_REQUESTED, reason, (origins or query).span)
        verdicts.append(every(accepts_origins(origins), asked))
    best = some(verdict.holds for verdict in verdicts)
    return next(verdict for verdict in verdicts if verdict.holds is best)


def offers(top: Window, caller: Window) -> Iterator[tuple[Window, Registration, FeatureVerdict]]:
    """Yield every tool of the page's other documents, with whether the caller gets it."""
    for provider in top.walk():
        if provider is not caller:
            for registration in provider.registrations:
                yield provider, registration, can_discover(caller, provider, registration)


def discovers(top: Window, caller: Window) -> list[str]:
    """Return the sorted names that the caller is sure to get from other documents of the page."""
    names = {registration.tool.name for _, registration, verdict in offers(top, caller) if verdict.holds}
    return sorted(name for name in names if name)
