"""JavaScript and TypeScript: what they add to a page.

Code that needs the value of something, such as a framework's configuration, uses `embedlint.js.evaluator` with
`files_of(project)`. That package documents itself.
"""

from embedlint.js.files import files_of
from embedlint.js.syntax import COMPONENT_SUFFIXES, SUFFIXES

__all__ = ["COMPONENT_SUFFIXES", "SUFFIXES", "files_of"]
