"""This module renders the answer to `embedlint headers`: the headers, and the chain of lines that decided them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from embedlint.core.escapes import printable, to_json
from embedlint.core.headers import ANY_HEADER, CSP, PERMISSIONS_POLICY, POLICY_HEADERS, Header, Headers
from embedlint.core.records import record
from embedlint.core.source import Span, Unchecked
from embedlint.hosting.common.interface import Response, Step
from embedlint.hosting.deployment import Deployment
from embedlint.hosting.explanation import LayerVisit

_EXCERPT_WIDTH = 110


@record
class Answer:
    url: str  # as it was asked
    responses: Mapping[Deployment, Response]
    layers: Mapping[Deployment, Sequence[LayerVisit]] | None = None  # for `--explain`


def as_json(answers: Sequence[Answer]) -> str:
    responses = [
        {
            "url": answer.url,
            "headers": {key: _agreed(answer, key) for key in POLICY_HEADERS},
            "deployments": [_deployment_json(answer, deployment) for deployment in answer.responses],
        }
        for answer in answers
    ]
    return to_json({"version": 1, "responses": responses})


def _values(response: Response, key: str) -> list[str] | None:
    lines = response.headers.get(key)
    if lines is None or not all(line.value.known for line in lines):
        return None
    return [line.value.value for line in lines]


def _agreed(answer: Answer, key: str) -> list[str] | None:
    values = [_values(response, key) for response in answer.responses.values()]
    return values[0] if values and all(value == values[0] for value in values) else None


def _deployment_json(answer: Answer, deployment: Deployment) -> dict[str, object]:
    response = answer.responses[deployment]
    described: dict[str, object] = {
        "stack": deployment.stack,
        "status": response.status,
        "headers": {key: _values(response, key) for key in POLICY_HEADERS},
        "chain": [
            {"effect": step.effect.name.lower(), "path": step.span.path, "line": step.span.line, "note": _note(step)}
            for step in _chain(response)
        ],
    }
    if answer.layers is not None:
        described["layers"] = [_layer_json(visit) for visit in answer.layers[deployment]]
        described["doubts"] = {
            key: _doubt_json(response.headers, key) for key in POLICY_HEADERS if response.headers.doubt(key)
        }
    return described


def _layer_json(visit: LayerVisit) -> dict[str, object]:
    return {
        "stack": visit.host.stack,
        "path": visit.host.span.path,
        "line": visit.host.span.line,
        "request": visit.url.target,
        "status": visit.response.status,
        "headers": {key: _values(visit.response, key) for key in POLICY_HEADERS},
    }


def _doubt_json(headers: Headers, key: str) -> dict[str, object]:
    return {
        "presumed": [line.value.shown for line in _presumed_lines(headers, key)],
        "causes": [
            {"path": cause.path, "line": cause.line, "reason": cause.reason, "remedy": cause.remedy}
            for cause in _causes(headers, key)
        ],
    }


def as_text(answers: Sequence[Answer]) -> str:
    blocks = ["".join(f"{printable(line)}\n" for line in _answer_lines(answer)) for answer in answers]
    return "\n".join(blocks)


def _answer_lines(answer: Answer) -> Iterator[str]:
    yield answer.url
    if not answer.responses:
        yield "  unknown: no config in this project answers it; state one under `sites` in .embedlint.yaml"
    for deployment, response in answer.responses.items():
        who = f"{deployment.stack} ({deployment.hosts[0].span.place})" if deployment.hosts else "the site"
        yield f"  {who} answers {_status(response)}"
        yield from _header_lines(response.headers, every_cause=answer.layers is not None)
        if answer.layers and answer.layers[deployment]:
            yield from _layer_lines(answer.layers[deployment])
        if chain := _chain(response):
            yield "  decided by"
            width = max(len(step.span.place) for step in chain)
            for step in chain:
                yield f"    {step.effect.name.lower():<10}  {step.span.place:<{width}}  {_excerpt(step.span)}"
                if note := _note(step):
                    yield f"{'':<{width + 18}}({note})"


def _status(response: Response) -> str:
    body = response.location or response.file
    return f"{response.status or 'with an unknown status'}" + (f": {body}" if body else "")


def _header_lines(headers: Headers, every_cause: bool) -> Iterator[str]:
    """Describe each header. A cause that leaves all of them in doubt is given for the two main ones only."""
    for key in POLICY_HEADERS:
        always_shown = key in (PERMISSIONS_POLICY, CSP)
        if cause := headers.doubt(key):
            if always_shown or cause != headers.doubt(PERMISSIONS_POLICY):
                yield from _doubt_lines(headers, key, _causes(headers, key) if every_cause else [cause])
        elif lines := headers.get(key):
            yield from (f"    {key.title()}: {line.value.shown}" for line in lines)
        elif always_shown:
            yield f"    {key.title()} is not sent"


def _doubt_lines(headers: Headers, key: str, causes: Sequence[Unchecked]) -> Iterator[str]:
    presumed = _presumed_lines(headers, key)
    for index, cause in enumerate(causes):
        opening = "  also" if index else f"{key.title()} is {'only presumed' if len(presumed) == 1 else 'unknown'}"
        yield f"    {opening}: {cause.reason} ({cause.place})"
    yield from (f"      may be: {line.value.shown} ({line.span.place})" for line in presumed)
    yield from (f"      help: {remedy}" for remedy in dict.fromkeys(cause.remedy for cause in causes) if remedy)


def _presumed_lines(headers: Headers, key: str) -> list[Header]:
    return [doubt.presumed for doubt in headers.candidates.get(key, ()) if doubt.presumed]


def _causes(headers: Headers, key: str) -> list[Unchecked]:
    return list(dict.fromkeys(doubt.cause for doubt in headers.doubts if doubt.key in (key, ANY_HEADER)))


def _layer_lines(visits: Sequence[LayerVisit]) -> Iterator[str]:
    """Trace the request inwards, and then the response outwards with what each layer changes in it."""
    yield "  layer by layer"
    for visit in visits:
        yield f"    -> {visit.host.stack} ({visit.host.span.place}) receives {visit.url.target}"
    received = Headers()
    for visit in reversed(visits):
        yield f"    <- {visit.host.stack} answers {_status(visit.response)}"
        sent = visit.response.headers
        changed = [key for key in POLICY_HEADERS if _described(sent, key) != _described(received, key)]
        yield from (f"         {key.title()}: {_described(sent, key)}" for key in changed)
        if not changed:
            yield "         changes no policy header"
        received = sent


def _described(headers: Headers, key: str) -> str:
    lines = headers.get(key)
    if lines is None:
        return "(not known)"
    return ", ".join(line.value.shown for line in lines) if lines else "(not sent)"


def _chain(response: Response) -> list[Step]:
    """Return the steps to show.

    A line that steers the request several times in a row is shown once, with all its notes.
    """
    chain: list[Step] = []
    for step in (step for step in response.steps if step.header is None or step.header.key in POLICY_HEADERS):
        if chain and not (step.header or chain[-1].header) and chain[-1].span == step.span:
            chain[-1] = replace(step, note="; ".join(filter(None, dict.fromkeys((chain[-1].note, step.note)))))
        else:
            chain.append(step)
    return chain


def _note(step: Step) -> str:
    return ", ".join(filter(None, (step.note, f"at {step.by.place}" if step.by else "")))


def _excerpt(span: Span) -> str:
    text = " ".join(span.text[: 4 * _EXCERPT_WIDTH].split())
    return text if len(text) <= _EXCERPT_WIDTH else f"{text[: _EXCERPT_WIDTH - 1]}…"
