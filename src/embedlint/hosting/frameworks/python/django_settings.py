"""Find the settings module that production uses, and the files that django-split-settings adds to it."""

from __future__ import annotations

import re
from fnmatch import fnmatchcase

from embedlint.core.values import HOLE
from embedlint.interp.generic.languages.python_functions import text_of
from embedlint.interp.generic.languages.python_modules import PythonModules, locate
from embedlint.interp.generic.values import Invocation, name_of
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


def include_settings(modules: PythonModules, call: Invocation) -> bool:
    """Run the files of `split_settings.tools.include`. Return whether it is known which files those are."""
    scope, is_known = modules.load(call.span.path), True
    for given in call.arguments:
        name = given.call.get(0) if name_of(given).endswith(".optional()") else given
        pattern = join(folder_of(call.span.path), text_of(name))
        paths = [path for path in modules.project.ending(".py") if fnmatchcase(path, pattern.replace(HOLE, "*"))]
        if HOLE in pattern:  # as in `environments/{name}.py`
            paths = [path for path in paths if path.removesuffix(".py").endswith(_PRODUCTION)][:1]
            is_known &= bool(paths)
        for path in sorted(paths):
            modules.load(path, names=scope.entries)
    return is_known
