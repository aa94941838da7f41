"""Model PHP without a framework, where each file below the document root is run for its own address."""

from __future__ import annotations

import re
from collections.abc import Iterator

from embedlint.core.routes import is_page_path
from embedlint.core.source import Span
from embedlint.core.urls import Url
from embedlint.core.values import HOLE
from embedlint.hosting.common.interface import Host, Mount, Response
from embedlint.hosting.common.request import normalised
from embedlint.hosting.frameworks.base.application import FrameworkApplication
from embedlint.hosting.frameworks.base.exchange import REQUEST_STEPS, Followed
from embedlint.hosting.frameworks.base.routes import DeclaredRoute
from embedlint.hosting.frameworks.php.runtime import STATIC_FILE_ADVICE, PhpRuntime, path_test, quoted
from embedlint.interp.generic.languages.php import PhpEvaluator
from embedlint.interp.generic.state import StepLimitExceeded
from embedlint.interp.generic.values import Value
from embedlint.parsers.shapes.tree import FunctionDefinition
from embedlint.parsers.shapes.unit import Unit
from embedlint.project.facts import fact
from embedlint.project.files import Project
from embedlint.project.paths import folder_of, is_within, join, lineage

MAX_TRIED = 60  # pages that are run to see which code is in use
# After this many steps, the first pages have shown which calls lead to a header, and the others get few.
FULL_BUDGET_STEPS, REDUCED_CALL_BUDGET = 30_000, 60
MAX_STEPS = 150_000  # for all pages; later ones are presumed to get what the earlier ones got
_AT_STAKE = (b"<iframe", b"modelContext", b'type="password"')
_PREPENDS = r"""(?m)^[ \t]*(?:php_value[ \t]+)?auto_prepend_file[ \t=]+["']?([^"'\s]+)"""
_RETURNS_AN_ARRAY = rb"(?s)\W{0,3}<\?php(?:\s|//[^\n]*|/\*.*?\*/|declare\([^()]*\);)*+return\s*(?:\[|array\b)"
_ROOTS = ("public", "public_html", "www", "htdocs", "web", "webroot")


def discover(project: Project, paths: list[str], folder: str) -> Iterator[Host]:
    application = PlainPhp(PhpEvaluator(project, paths, folder), folder)
    if application.coverage.sources:
        application.evaluator.span = project.read(next(iter(application.coverage.sources))).span(0, 0)
        host = application.host()
        if host.written or application.uncertain_writes:
            yield host


class PlainPhp(FrameworkApplication[PhpEvaluator]):
    STACK = "PHP"

    def __init__(self, evaluator: PhpEvaluator, folder: str) -> None:
        super().__init__(evaluator, folder)
        self.runtime = PhpRuntime(self)
        self.exchange.on_write = self._note_leading_calls
        self.library.is_relevant = self._is_relevant

    def set_up(self) -> None:
        roots = [root for root in map(self.file, _ROOTS) if any(is_within(path, root) for path in self.symbols.paths)]
        has_index = [join(folder, "index.php") in self.project.files for folder in (*roots[:1], self.folder)]
        self.root = roots[0] if roots and has_index != [False, True] else self.folder
        self.mounts.append(Mount(self.root))
        self._leading: set[Span] = set()  # the functions that were in progress at a write
        self._prepended = list(self._prepended_files())
        self._spent = 0
        self._is_affordable: dict[str, bool] = {}  # so that all the addresses of a file get one answer

    def _prepended_files(self) -> Iterator[str]:
        for path in self.files_ending("php.ini", ".user.ini", ".htaccess"):
            for written in re.findall(_PREPENDS, self.project.read(path).text):
                yield from filter(None, [self.evaluator.locate(written, path)])

    def _note_leading_calls(self) -> None:
        self._leading.update(function.span for function, _ in self.evaluator.call_stack)

    def _is_relevant(self, unit: Unit, function: FunctionDefinition | None = None) -> bool:
        return (function is not None and function.span in self._leading) or self.coverage.is_relevant(unit, function)

    def follow_undeclared_requests(self) -> None:
        below = (path for path in self.symbols.paths if is_within(path, self.root))
        pages = [path for path in below if not self.project.learn(path, _is_library)]
        pages = [path for path in pages if is_page_path(self._address(path)) or path in self.coverage.sources]
        pages.sort(key=self._urgency)
        writers = (page for page in pages if page in self.coverage.sources)
        for path in (join(self.root, "index.php"), *pages[:MAX_TRIED], *writers):
            self.follow(self._address(path))

    def _urgency(self, page: str) -> tuple[bool, bool, int]:
        """Sort the pages whose header matters most to the front, before the steps run out."""
        return not self.project.mentions(page, *_AT_STAKE), not page.endswith("index.php"), page.count("/")

    def _address(self, file: str) -> str:
        return "/" + file[len(self.root) :].lstrip("/")

    def attempt(self, url: Url) -> Followed:
        """Follow a request again if a call was cut short that has since turned out to lead to a header."""
        earlier = set(self._leading)
        followed = super().attempt(url)
        return super().attempt(url) if (self._leading - earlier) & self.evaluator.cut_short else followed

    def handle(self, endpoint: DeclaredRoute | None) -> Value:
        """An address that names no file goes to the nearest `index.php`, as rewrite rules usually have it."""
        named = self.root if HOLE in self.exchange.path else join(self.root, normalised(self.exchange.path))
        own = (named, join(named, "index.php"), join(named, "index.html"))
        indexes = (join(folder, "index.php") for folder in lineage(named) if is_within(folder, self.root))
        file = next((path for path in (*own, f"{named}.php", *indexes) if path in self.project.files), "")
        if file and file in own:
            self.exchange.end("page", self.span).sent_file = file
        elif file:
            self.exchange.end("endpoint", self.span)
        if file.endswith(".php"):
            self._run_script(file)

    def _run_script(self, file: str) -> None:
        self.evaluator.working_folder = folder_of(file)
        self.evaluator.remember("script", value=self.text(self._address(file)))
        self.evaluator.globals.entries = {}
        if not self._is_affordable.get(file, self._spent < MAX_STEPS):
            raise StepLimitExceeded
        if self._spent >= FULL_BUDGET_STEPS:
            self.evaluator.call_budget = REDUCED_CALL_BUDGET
        try:
            for path in (*self._prepended, file):
                self.evaluator.load(path)
        finally:
            self._spent += REQUEST_STEPS - self.evaluator.steps_left
            self._is_affordable[file] = self.evaluator.steps_left >= 0

    def advise(self, route: str, response: Response, policy: str) -> str:
        line = f"header({quoted(f'Permissions-Policy: {policy}')});"
        if response.file and response.file.endswith(".php"):
            return f"// In {response.file}, after any line that sets the header and before any output:\n{line}"
        if response.file:
            return STATIC_FILE_ADVICE + policy
        test = path_test(route)
        return f"// After any line that sets the header, and before any output:\nif ({test}) {{\n    {line}\n}}"


@fact
def _is_library(code: bytes) -> bool:
    """Return whether a file only declares a class, or only returns an array as translations and settings do."""
    has_class = re.search(rb"(?m)^namespace\s", code) and re.search(rb"(?m)^(?:\w+ )?(?:class|trait|interface) ", code)
    return bool(has_class or re.match(_RETURNS_AN_ARRAY, code))
