"""The `lariat` command, which is the executable that this package's engines use as their worker."""

import os
import subprocess
import sys

from ._files import EXECUTABLE


def main() -> None:
    if sys.platform == "win32":
        sys.exit(subprocess.call([EXECUTABLE, *sys.argv[1:]]))
    # Signals and the exit code then reach it with nothing in between.
    os.execv(EXECUTABLE, ["lariat", *sys.argv[1:]])


if __name__ == "__main__":
    main()
