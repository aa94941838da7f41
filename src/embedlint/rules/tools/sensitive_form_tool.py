from __future__ import annotations

from collections.abc import Iterator

from embedlint.core.content import Api
from embedlint.core.findings import Label, Severity
from embedlint.pages.model import Model
from embedlint.rules.rule import Problem, rule
from embedlint.rules.tools.consequence import Basis, consequence
from embedlint.rules.tools.parts import title


@rule("sensitive-form-tool", Severity.WARNING)
def sensitive_form_tool(model: Model) -> Iterator[Problem]:
    """A form tool with password or card fields, or one that submits a purchase by itself.

    Each control of the form becomes a parameter, so the agent is asked for the password or the card number, and
    they pass through its model. With `toolautosubmit` the form is sent without the user pressing anything; that is
    reported when the tool's name or description says that it pays, sends or deletes.

    Bad:

    ```html index.html
    <form toolname="buy_gift_card" tooldescription="Buy a gift card." toolautosubmit>
      <input name="amount" type="number"><button>Buy</button>
    </form>
    ```

    Good:

    ```html index.html
    <form toolname="buy_gift_card" tooldescription="Buy a gift card.">
      <input name="amount" type="number"><button>Buy</button>
    </form>
    ```
    """
    for tool in model.tools:
        if tool.api is not Api.FORM:
            continue
        if secrets := [field for field in tool.fields if field.secret]:
            asked = "a password" if secrets[0].secret == "password" else "card details"
            yield Problem(
                tool.name_span,
                f"the form tool {title(tool)} asks the agent for {asked}",
                "remove `toolname` from this form, or move these fields to a form that is no tool",
                related=tuple(Label(field.span, "becomes a parameter") for field in secrets),
                pages=model.items[tool],
            )
        elif tool.autosubmit and (effect := consequence(tool, model.settings)):
            verdict = "inferred to be consequential" if effect.basis is Basis.INFERRED else "consequential"
            yield Problem(
                tool.autosubmit,
                f"an agent can submit {title(tool)} without the user pressing anything",
                "remove `toolautosubmit`, so that the agent fills in the form and the user sends it",
                label=f"{verdict}, because {effect.reason}",
                pages=model.items[tool],
            )
