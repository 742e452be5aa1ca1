"""A Wine prefix of the tests' own, whose caches stay from one run to the next."""

import os
import subprocess
from pathlib import Path

import pytest
from servers import serving

PREFIX = Path(os.environ["LARIAT_TARGET"]) / "windows/wine"


@pytest.fixture(scope="session", autouse=True)
def prefix():
    os.environ.update(WINEPREFIX=str(PREFIX), WINEDEBUG="-all", LC_ALL="C.UTF-8")
    # Wine would offer to download Mono and Gecko.
    os.environ["WINEDLLOVERRIDES"] = "mscoree,mshtml="
    for name in ["LARIAT_HOME", "HF_HOME", "HF_HUB_CACHE", "XDG_CACHE_HOME"]:
        os.environ.pop(name, None)
    PREFIX.mkdir(parents=True, exist_ok=True)
    # Wine's own services would otherwise inherit a test's pipes, and hold them open.
    subprocess.run(["wineserver", "--persistent"], check=True)
    try:
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        subprocess.run(["wine", "wineboot", "--init"], check=True, **quiet)
        library = PREFIX / "drive_c/windows/system32/bcryptprimitives.dll"
        if not library.exists():
            source = Path(__file__).with_name("process_prng.c")
            build = ["x86_64-w64-mingw32-gcc", "-Wall", "-Werror", "-shared", source, "-o", library]
            subprocess.run(build, check=True)
        yield
    finally:
        # It ends the processes of this prefix only.
        subprocess.run(["wineserver", "--kill"], check=False)


@pytest.fixture(scope="session", autouse=True)
def hub():
    """Wine 8 refuses a certificate whose revocation it cannot check, so the hub is mirrored."""
    with serving({}) as mirror:
        os.environ["HF_ENDPOINT"] = mirror.url
        yield
