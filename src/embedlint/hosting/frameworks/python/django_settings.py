"""Which of a Django project's settings modules production uses, and the files that django-split-settings adds."""

from __future__ import annotations

import re
from fnmatch import fnmatchcase

from embedlint.core.values import HOLE
from embedlint.hosting.frameworks.python.web_interpreter import WebInterpreter
from embedlint.interp.python.modules import locate
from embedlint.interp.python.objects import Arguments, ExternalObject, ListValue, Value, possible_items, string_of
from embedlint.project.files import Project
from embedlint.project.paths import folder_of, is_within, join, lineage

_NAMES_SETTINGS = re.compile(r"""(?m)^[^#\n]*DJANGO_SETTINGS_MODULE["']\s*(?:,|\]\s*=)\s*["']([\w.]+)""")
_PRODUCTION = ("production", "prod")


def deployed_settings(project: Project, base: str) -> str:
    """Return the module that production uses, of those that are beside `base` or that include it."""
    folder = folder_of(base)
    stated = project.settings.variables.get("DJANGO_SETTINGS_MODULE")
    entries = [join(above, name) for name in ("wsgi.py", "asgi.py", "manage.py") for above in lineage(folder)]
    matches = (_NAMES_SETTINGS.search(project.read(entry).text) for entry in entries if entry in project.files)
    production = [join(folder, f"{stem}{name}.py") for stem in ("", "settings_") for name in _PRODUCTION]
    packages = [join(above, "__init__.py") for above in lineage(folder)]
    options = [
        locate(project, stated, base) if stated else None,
        *(path for path in production if project.mentions(path, b"import *")),
        *(locate(project, match[1], base) for match in matches if match),
        *(path for path in packages if project.mentions(path, b"split_settings")),
    ]
    for path in (option for option in options if option and option in project.files):
        includes_others = is_within(folder, folder_of(path)) and project.mentions(path, b"split_settings")
        if folder_of(path) == folder or includes_others:
            return path
    return base


def include_settings(python: WebInterpreter, call: Arguments) -> bool:
    """Run the files of `split_settings.tools.include`. Return whether it is known which files those are."""
    scope, is_known = python.load(call.span.path), True
    for argument in possible_items(ListValue(call.positional)):
        pattern = join(folder_of(call.span.path), _file_name(argument))
        paths = [path for path in python.project.ending(".py") if fnmatchcase(path, pattern.replace(HOLE, "*"))]
        if HOLE in pattern:  # as in `environments/{name}.py`
            paths = [path for path in paths if path.removesuffix(".py").endswith(_PRODUCTION)][:1]
            is_known &= bool(paths)
        for path in sorted(paths):
            python.run_inside(path, scope)
    return is_known


def _file_name(argument: Value) -> str:
    if isinstance(argument, ExternalObject) and argument.last_name == "optional()" and argument.call:
        return string_of(argument.call.get(0))
    return string_of(argument)
