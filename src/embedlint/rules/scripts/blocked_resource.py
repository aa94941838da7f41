from __future__ import annotations

from collections.abc import Iterator

from embedlint.core.content import ResourceKind
from embedlint.core.findings import Severity
from embedlint.pages.model import Model
from embedlint.rules.resource_refusals import refused_resources
from embedlint.rules.rule import Problem, rule


@rule("blocked-resource", Severity.WARNING)
def blocked_resource(model: Model) -> Iterator[Problem]:
    """A request, socket, image, stylesheet, font, medium, worker or form target that the page's CSP refuses.

    It covers `<style>` elements, `style` attributes, and the addresses that the page's markup, stylesheets and browser
    code ask for, or that a known vendor asks for on the page's behalf. What a server fetches is bound by no CSP, so
    code counts only where it is seen to run in the browser. Each origin is reported once for each directive.

    Shared code that works on one page is taken to be meant for that page. Where an address comes from the environment
    and has a default in the code, the default is judged.

    Bad:

    ```nginx nginx.conf
    server { root /srv/public; add_header Content-Security-Policy "default-src 'self'"; }
    ```
    ```html public/index.html
    <img src="https://photos.example/shop.jpg" alt="Our shop">
    ```

    Good:

    ```nginx nginx.conf
    server {
        root /srv/public;
        add_header Content-Security-Policy "default-src 'self'; img-src 'self' https://photos.example";
    }
    ```
    ```html public/index.html
    <img src="https://photos.example/shop.jpg" alt="Our shop">
    ```
    """
    of_other_rules = {ResourceKind.COMPILED_CODE, ResourceKind.SCRIPT, ResourceKind.FRAME}
    return refused_resources(model, set(ResourceKind) - of_other_rules)
