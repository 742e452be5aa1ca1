"""Where the native library and the worker are."""

import os
import sys
from pathlib import Path

_FOLDER = Path(os.environ.get("LARIAT_NATIVE") or Path(__file__).parent / "native").absolute()
_NAMES = {"darwin": "liblariat_c.dylib", "win32": "lariat_c.dll"}

LIBRARY = _FOLDER / _NAMES.get(sys.platform, "liblariat_c.so")
EXECUTABLE = _FOLDER / ("lariat.exe" if sys.platform == "win32" else "lariat")
