"""Model Spring's beans: their settings, their profiles and their start-up methods."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from embedlint.core.values import HOLE, Text
from embedlint.hosting.frameworks.base.application import FrameworkApplication, FrameworkPart
from embedlint.hosting.frameworks.base.container import ServiceContainer, typed
from embedlint.hosting.frameworks.base.settings import find_setting
from embedlint.interp.conditions import Question, Test, all_of
from embedlint.interp.generic.languages.java import JavaEvaluator
from embedlint.interp.generic.symbols import Type
from embedlint.interp.generic.values import (
    ABSENT,
    Invocation,
    LexicalScope,
    ObjectValue,
    UnknownValue,
    Value,
    string,
    substituted,
)
from embedlint.parsers.shapes.tree import Annotation, Variable

BUILD_FILES = ("pom.xml", "build.gradle", "build.gradle.kts")
COMPONENTS = (
    "Component",
    "Configuration",
    "Service",
    "SpringBootApplication",
    "EnableWebSecurity",
    "AutoConfiguration",
)
_SETTINGS = re.compile(r"/resources/(?:config/)*application(?:-([\w-]+))?\.(?:properties|ya?ml)$")
_PLACEHOLDER = re.compile(r"\$\{([^:{}]+)(?::([^{}]*))?\}")
_PRODUCTION = ("prod", "production")
_NOT_PRODUCTION = re.compile(r"dev|test|local|h2|debug|mock|e2e")


class SpringBeans(FrameworkPart[JavaEvaluator]):
    """This part fills beans from `application.properties`, and decides which of them production has."""

    def __init__(self, app: FrameworkApplication[JavaEvaluator]) -> None:
        super().__init__(app)
        paths = app.files_ending(".properties", ".yml", ".yaml")
        profiles = {path: found[1] for path in paths if (found := _SETTINGS.search(f"/{path}"))}
        production = [path for wanted in (None, *_PRODUCTION) for path in profiles if profiles[path] == wanted]
        self.container = ServiceContainer(app, production, list(profiles))
        self.container.on_create = self._initialise
        self.library.injectors.append(self._inject_value)

    def filled(self, value: Value, depth: int = 0) -> Value:
        """Return a value with settings in place of `${name:default}`."""
        if not isinstance(value, Text) or "{" not in value.value:
            return value

        def look_up(found: re.Match[str]) -> Value:
            default = ABSENT if found[2] is None else Text(found[2], value.span.narrow(found[2]))
            return self.filled(self.container.setting(self.app.text(found[1]), value.span, default=default), depth + 1)

        if depth > 5 or value.value.startswith("#{"):
            return UnknownValue(value.span)
        if whole := _PLACEHOLDER.fullmatch(value.value):
            return look_up(whole)
        text = substituted(_PLACEHOLDER, lambda found: string(look_up(found)), value).value
        return self.filled(replace(value, value=text), depth + 1) if text != value.value else value

    def _inject_value(self, variable: Variable, scope: LexicalScope) -> Value:
        if (mark := variable.annotated("Value")) and scope.owner:
            return typed(self.filled(self.evaluator.argument(mark, scope.owner, "value")), variable.type)
        if (mark := variable.annotated("DefaultValue")) and scope.owner:
            return typed(self.evaluator.argument(mark, scope.owner, "value"), variable.type)
        return ABSENT

    def _initialise(self, bean: ObjectValue) -> None:
        kind = bean.type
        if mark := kind.annotated("ConfigurationProperties"):
            prefix = "".join(self.evaluator.texts_of(mark, kind, "value", "prefix"))
            self.container.bind(bean, find_setting(self.container.settings, prefix))
        for function, found in kind.methods() if kind.unit.path in self.coverage.sources else ():
            if function.annotated("PostConstruct") or function.name in ("afterPropertiesSet", "init"):
                self.evaluator.call_handler(self.evaluator.value_of(found, bean, function.span))

    def is_active(self, marks: Iterable[Annotation], owner: Type) -> Test:
        """Return the condition under which a bean is made in production."""
        return all_of(self._condition(mark, owner) for mark in marks)

    def _condition(self, mark: Annotation, owner: Type) -> Test:
        texts = partial(self.evaluator.texts_of, mark, owner)
        if mark.name == "Profile":
            answers = set(map(_is_profile, texts("value")))
            return True in answers or (None in answers and Question(mark.span))
        if mark.name in ("Conditional", "ConditionalOnExpression"):
            return Question(mark.span)
        if mark.name != "ConditionalOnProperty":
            return True
        name = ".".join([*texts("prefix"), *texts("value", "name")[:1]])
        value, wanted = self.filled(find_setting(self.container.settings, name)), texts("havingValue")
        if value is ABSENT or HOLE in string(value):
            return self.evaluator.argument(mark, owner, "matchIfMissing") is True or Question(mark.span)
        return string(value) in wanted if wanted else string(value) != "false"

    def _property(self, call: Invocation) -> Value:
        default = call.get(-1) if len(call.arguments) > 1 and not call.span.text.endswith(".class)") else ABSENT
        return self.filled(self.container.setting(call.get(0), call.span, default=default))

    CALLS = {"Environment.getProperty": _property}


def _is_profile(name: str) -> bool | None:
    """Return whether production matches a profile, or `None` for an unfamiliar name or an expression."""
    bare = name.lstrip("!")
    if re.search(r"[&|]", name) or not (bare in _PRODUCTION or _NOT_PRODUCTION.match(bare)):
        return None
    return (bare in _PRODUCTION) != name.startswith("!")
