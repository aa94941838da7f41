"""Spring's beans: their settings, their profiles and their start-up methods."""

from __future__ import annotations

import re
from dataclasses import replace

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
from embedlint.project.paths import is_within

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
    """The part that fills beans from `application.properties`, and decides which of them production has."""

    def __init__(self, app: FrameworkApplication[JavaEvaluator]) -> None:
        super().__init__(app)
        self.container = ServiceContainer(app, *self._settings_paths())
        self.container.on_create = self._initialise
        self.library.injectors.append(self._inject_value)
        self.library.add_calls({"Environment.getProperty": _property}, self)

    def _settings_paths(self) -> tuple[list[str], list[str]]:
        paths = (
            path for path in self.project.ending(".properties", ".yml", ".yaml") if is_within(path, self.app.folder)
        )
        profiles = {path: found[1] for path in paths if (found := _SETTINGS.search(f"/{path}"))}
        return [path for wanted in (None, *_PRODUCTION) for path, profile in profiles.items() if profile == wanted], [
            *profiles
        ]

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
        if variable.annotated("DefaultValue") and scope.owner:
            return typed(
                self.evaluator.argument(variable.annotated("DefaultValue"), scope.owner, "value"), variable.type
            )
        return ABSENT

    def _initialise(self, bean: ObjectValue) -> None:
        kind = bean.type
        if mark := kind.annotated("ConfigurationProperties"):
            self.container.bind(
                bean,
                find_setting(self.container.settings, "".join(self.evaluator.texts_of(mark, kind, "value", "prefix"))),
            )
        for function, found in kind.methods() if kind.unit.path in self.coverage.sources else ():
            if function.annotated("PostConstruct") or function.name in ("afterPropertiesSet", "init"):
                self.evaluator.call_handler(self.evaluator.value_of(found, bean, function.span))

    def is_active(self, marks: list[Annotation], owner: Type) -> Test:
        """Return the condition under which a bean is made in production."""
        return all_of(
            self._condition(annotation, owner)
            for annotation in marks
            if annotation.name.startswith(("Profile", "Conditional"))
        )

    def _condition(self, mark: Annotation, owner: Type) -> Test:
        if mark.name == "Profile":
            answers = {_is_profile(profile) for profile in self.evaluator.texts_of(mark, owner, "value")}
            return True in answers or (None in answers and Question(mark.span))
        if mark.name != "ConditionalOnProperty":
            return (mark.name != "Conditional" and mark.name != "ConditionalOnExpression") or Question(mark.span)
        name = ".".join(
            [
                *self.evaluator.texts_of(mark, owner, "prefix"),
                *self.evaluator.texts_of(mark, owner, "value", "name")[:1],
            ]
        )
        value = self.filled(find_setting(self.container.settings, name))
        wanted = self.evaluator.texts_of(mark, owner, "havingValue")
        if value is ABSENT or HOLE in string(value):
            return self.evaluator.argument(mark, owner, "matchIfMissing") is True or Question(mark.span)
        return string(value) in wanted if wanted else string(value) != "false"


def _is_profile(name: str) -> bool | None:
    """Return whether production matches a profile, or `None` for an unfamiliar name or an expression."""
    bare = name.lstrip("!")
    if re.search(r"[&|]", name) or not (bare in _PRODUCTION or _NOT_PRODUCTION.match(bare)):
        return None
    return (bare in _PRODUCTION) != name.startswith("!")


def _property(beans: SpringBeans, call: Invocation) -> Value:
    default = call.get(-1) if len(call.arguments) > 1 and not call.span.text.endswith(".class)") else ABSENT
    return beans.filled(beans.container.setting(call.get(0), call.span, default=default))
