"""`python -m embedlint`."""

import sys

from embedlint.cli import main

sys.exit(main())
