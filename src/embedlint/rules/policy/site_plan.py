"""This module plans the changes that give a whole site another Permissions-Policy."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence

from embedlint.browser.allowlists import joined
from embedlint.browser.dictionary import parse_dictionary
from embedlint.core.findings import Repair
from embedlint.core.groups import grouped
from embedlint.core.headers import PERMISSIONS_POLICY, Header
from embedlint.core.records import record
from embedlint.core.routes import is_page_path
from embedlint.core.source import Span, is_url
from embedlint.core.values import HOLE, shown
from embedlint.data.features import TOOLS
from embedlint.hosting.common.interface import Effect, Response
from embedlint.hosting.site_wide.addition import Addition, SitePolicy, anywhere
from embedlint.pages.model import Site
from embedlint.rules.policy.intended_policy import corrected_policy


@record
class Plan:
    amendments: list[Repair]  # of the policies that the site writes already
    additions: list[Addition]  # for the pages that get none of those

    @property
    def description(self) -> str:
        """Return each step as a sentence, followed by the lines to paste."""
        amended = grouped((repair.new, repair.span) for repair in self.amendments)
        added = grouped((addition.lines, addition.where) for addition in self.additions)
        steps = [f"Make this the policy {_places(spans)}:\n{value}" for value, spans in amended.items()]
        steps += (f"Add this {' and '.join(places)}:\n{lines}" for lines, places in added.items())
        return shown("\n".join(steps))


def _places(spans: Sequence[Span]) -> str:
    """A crawled site shows its header in each response, and not the line that sets it."""
    if is_url(spans[0].path):
        return f"of {spans[0].path}{' and the pages like it' if spans[1:] else ''}"
    return " and ".join(f"at {span.place}" for span in spans)


def plan_for(
    site: Site,
    change: Callable[[str], str],
    must_reach: Iterable[Response] | None = None,
    closed_sections: tuple[str, ...] = (),
) -> Plan:
    """`change` turns a present policy, or an empty one, into the one that is wanted.

    With `must_reach`, nothing is added where amending the written policies reaches those responses.
    What is added switches `tools` off in `closed_sections`, on the stacks where that takes no further step.
    """
    pages = page_responses(site)
    must_reach = list(pages.values() if must_reach is None else must_reach)
    sent = [*pages.values(), *must_reach]
    lines = {line.value.span: line for response in sent for line in (*_own_lines(response), *_lost_lines(response))}
    amendments = [
        Repair(span, new, line.value.value)
        for span, line in lines.items()
        if (new := change(_repaired(line.value.value))) != line.value.value
    ]
    unreached = [response for response in must_reach if _needs_addition(response, change)]
    if not unreached:
        return Plan(amendments, [])
    lacking = {path: response for path, response in pages.items() if _needs_addition(response, change)}
    policy = change(intended_value(unreached[0]))
    if site.additions_for is None:
        return Plan(amendments, [anywhere(policy)])
    closed = without_tools(policy)
    wanted = SitePolicy(policy, closed_sections if closed != policy else (), closed)
    return Plan(amendments, site.additions_for(wanted, lacking or {"/": unreached[0]}))


def page_responses(site: Site) -> dict[str, Response]:
    """A repository lacks the built files, so a missing one stands in for a page when nothing else does."""
    pages = {path: response for path, response in site.samples if is_page_path(path) and not response.location}
    return {path: response for path, response in pages.items() if response.status in (200, None)} or pages


def sent_lines(response: Response) -> tuple[Header, ...]:
    """Return the lines of the header that are known or presumed."""
    return tuple(line for line in response.headers.presuming().lines if line.key == PERMISSIONS_POLICY)


def _own_lines(response: Response) -> list[Header]:
    """Return the lines that the project spells out, as opposed to those that a library makes from its options."""
    return [line for line in sent_lines(response) if _is_spelled_out(line)]


def _lost_lines(response: Response) -> list[Header]:
    dropped = (step.header for step in response.steps if step.header and step.effect is Effect.DROPPED)
    policies = (line for line in dropped if line.key == PERMISSIONS_POLICY and _is_spelled_out(line))
    return [line for line in policies if _repaired(line.value.value)]  # a variable in a dropped line has no value


def _is_spelled_out(line: Header) -> bool:
    """Editing a header that the configuration states would not change what the server sends."""
    if line.span.path.endswith(".embedlint.yaml"):
        return False
    written = f"{line.span.text}{line.value.span.text}"
    return PERMISSIONS_POLICY in written.lower() or (line.value.value[:8] in written and "=" in line.value.span.text)


def _needs_addition(response: Response, change: Callable[[str], str]) -> bool:
    present = joined(sent_lines(response))
    return not _own_lines(response) and change(present) != present


def intended_value(response: Response) -> str:
    """Return the response's policy, or else the one that it loses, without syntax errors."""
    return _repaired(joined(sent_lines(response) or _lost_lines(response)[-1:]))


def _repaired(value: str) -> str:
    return value if HOLE in value or parse_dictionary(value).error_at is None else corrected_policy(value) or ""


def with_entries(policy: str, entries: Mapping[str, str]) -> str:
    """Return the policy with these entries, by feature, in the place of its own."""
    present = {member.key: policy[member.start : member.end] for member in parse_dictionary(policy).members}
    return policy if entries.items() <= present.items() else ", ".join((present | dict(entries)).values())


def without_tools(policy: str) -> str:
    return with_entries(policy, {TOOLS: f"{TOOLS}=()"})


def may_share_headers(one: Site, other: Site) -> bool:
    """A front end that nothing is seen to serve may be served by any site."""
    is_unserved = not one.stack and not one.headers_known
    shares_a_line = not {line.span for line in one.written}.isdisjoint(line.span for line in other.written)
    return one is other or is_unserved or shares_a_line
