from __future__ import annotations

from collections.abc import Iterator

from embedlint.core.content import Api
from embedlint.core.findings import Label, Severity
from embedlint.core.values import Fields, Scalar, Value, field_of, known_string
from embedlint.core.wording import quoted
from embedlint.pages.model import Model
from embedlint.rules.rule import Problem, rule
from embedlint.rules.tools.consequence import is_true
from embedlint.rules.tools.parts import parameters, title

_BOUNDS = ("maxLength", "enum", "pattern", "const", "oneOf", "anyOf")
_BOUNDED_FORMATS = ("date", "time", "date-time", "uuid")


@rule("open-schema", Severity.NOTE)
def open_schema(model: Model) -> Iterator[Problem]:
    """A schema that accepts undeclared fields, or a string with no `maxLength`, `enum` or `pattern`.

    An open schema invites the agent to send more than the task needs. The browser does not enforce `inputSchema`,
    so `execute` still has to check its input.

    Bad:

    ```js tools.js
    document.modelContext.registerTool({
      name: "search", description: "Search the catalogue.", execute() {},
      inputSchema: { type: "object", properties: { query: { type: "string" } } },
    });
    ```

    Good:

    ```js tools.js
    document.modelContext.registerTool({
      name: "search", description: "Search the catalogue.", execute() {},
      inputSchema: {
        type: "object", properties: { query: { type: "string", maxLength: 100 } }, additionalProperties: false,
      },
    });
    ```
    """
    for tool in model.tools:
        schema = field_of(tool.definition, "inputSchema")
        if not isinstance(schema, Fields):
            continue
        is_form = tool.api is Api.FORM
        faults, additions = [], []
        if not is_form and _accepts_extras(schema):
            faults.append("undeclared fields")
            additions.append("`additionalProperties: false` to the schema")
        if unbounded := [parameter for parameter in parameters(tool) if _is_unbounded_string(parameter.schema)]:
            faults.append("any text for " + quoted(parameter.name for parameter in unbounded))
            additions.append(
                "`maxlength` to each control" if is_form else "`maxLength`, `enum` or `pattern` to each string"
            )
        if faults:
            yield Problem(
                schema.span,
                f"{title(tool)} accepts {' and '.join(faults)}",
                "add " + ", and ".join(additions),
                related=() if schema.span.path == tool.name_span.path else (Label(tool.name_span, "the tool"),),
                pages=model.items[tool],
            )


def _accepts_extras(schema: Fields) -> bool:
    extras = field_of(schema, "additionalProperties")
    is_object = known_string(field_of(schema, "type")) == "object"
    return is_object and (extras is None or (isinstance(extras, Scalar) and bool(is_true(extras))))


def _is_unbounded_string(schema: Value) -> bool:
    return (
        known_string(field_of(schema, "type")) == "string"
        and all(field_of(schema, bound) is None for bound in _BOUNDS)
        and known_string(field_of(schema, "format")) not in _BOUNDED_FORMATS
    )
