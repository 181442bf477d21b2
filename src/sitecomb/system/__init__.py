"""Everything that differs between operating systems. No other package asks which system it is on.

`posix.py` and `windows.py` define the same names. mypy checks their callers against each, with `--platform`.
"""

import sys

if sys.platform == "win32":
    from sitecomb.system.windows import *  # noqa: F403
else:
    from sitecomb.system.posix import *  # noqa: F403
