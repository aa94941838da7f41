"""Read Laravel's `config/` folder."""

from __future__ import annotations

from embedlint.core.source import Span
from embedlint.hosting.frameworks.base.application import FrameworkPart
from embedlint.hosting.frameworks.base.policies import setting
from embedlint.interp.generic.languages.php import PhpEvaluator
from embedlint.interp.generic.values import TableValue, UnknownValue, Value, map_options, string


class LaravelConfig(FrameworkPart[PhpEvaluator]):
    def get(self, name: str, span: Span, default: Value = None) -> Value:
        file, *keys = name.split(".")
        path = self.app.file(f"config/{file}.php")
        if path not in self.project.files:
            return {"app.env": self.app.text("production"), "app.debug": False}.get(name, default or UnknownValue(span))
        options = self.evaluator.made_once(self.evaluator.statics, path, span, lambda: self.evaluator.load(path))
        return map_options(lambda value: default if value is None else value, setting(options, *keys))

    def of_package(self, name: str) -> Value:
        """Return a package's published configuration, which is empty if the project has not published it."""
        if self.app.file(f"config/{name}.php") not in self.project.files:
            return TableValue(self.app.span)
        options = self.get(name, self.app.span)
        return options if isinstance(options, TableValue) else UnknownValue(self.app.span)

    CALLS = {"config Config.get": lambda self, call: self.get(string(call.get(0)), call.span, call.get(1))}


def option_or(options: Value, key: str, default: Value) -> Value:
    """Return a package's option. Laravel fills in the package's default for each top-level key that is missing."""
    is_missing = isinstance(options, TableValue) and options.complete and key not in options.entries
    return default if is_missing else setting(options, key)
