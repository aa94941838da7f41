"""JavaScript and TypeScript: what they add to a page.

Code that needs the value of something, such as a framework's configuration, uses `embedlint.js.evaluator` with
`files_of(project)`. That package documents itself.
"""

from embedlint.js.files import files_of
from embedlint.js.inline import read_served
from embedlint.js.reader import reader_for
from embedlint.js.syntax import COMPONENT_SUFFIXES, SUFFIXES

__all__ = ["COMPONENT_SUFFIXES", "SUFFIXES", "files_of", "read_served", "reader_for"]
