"""`python -m proviso ARGS` is `proviso python ARGS` with this interpreter."""

import os
import sys

from proviso._binary import find_binary

os.execve(find_binary(), ["proviso", "python", *sys.argv[1:]], {**os.environ, "PROVISO_PYTHON": sys.executable})
