"""Packs the wheel, the npm tarballs and the Dart package for this platform. scripts/bindings runs it."""

import argparse
import json
import platform
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

REPOSITORY = Path(__file__).parents[1]
BINDINGS = REPOSITORY / "bindings"
SYSTEM = sys.platform
CPU = "arm64" if platform.machine().lower() in ("arm64", "aarch64") else "x64"
WHEEL_TAGS = {
    "linux-x64": "manylinux2014_x86_64",
    "linux-arm64": "manylinux2014_aarch64",
    "darwin-x64": "macosx_13_0_x86_64",
    "darwin-arm64": "macosx_13_0_arm64",
    "win32-x64": "win_amd64",
}
LIBRARY = {"darwin": "lib{}.dylib", "win32": "{}.dll"}.get(SYSTEM, "lib{}.so")
EXECUTABLE = "lariat.exe" if SYSTEM == "win32" else "lariat"
MANIFEST = json.loads((BINDINGS / "javascript/package.json").read_text())
VERSION = MANIFEST["version"]


def run(*command: object) -> None:
    program, *arguments = map(str, command)
    subprocess.run(
        [shutil.which(program) or program, *arguments], check=True, stdout=subprocess.DEVNULL
    )


def stage(folder: Path, native: Path | None, library: str = "", name: str = "") -> None:
    """Makes `folder` with the licences, and with the worker and a library if there are any."""
    folder.mkdir(parents=True, exist_ok=True)
    for licence in REPOSITORY.glob("LICENSE-*"):
        shutil.copy(licence, folder)
    if native:
        shutil.copy(native / EXECUTABLE, folder)
        shutil.copy(native / "THIRD-PARTY.txt", folder)
        shutil.copy(native / LIBRARY.format(library), folder / (name or LIBRARY.format(library)))


def python(work: Path, native: Path | None, out: Path) -> None:
    shutil.copytree(BINDINGS / "python", work, ignore=shutil.ignore_patterns("__pycache__"))
    stage(work, None)
    stage(work / "src/lariat/native", native, "lariat_c")
    run(
        sys.executable,
        "-m",
        "pip",
        "wheel",
        "-q",
        "--no-deps",
        "--no-build-isolation",
        "-w",
        out,
        work,
    )
    # It has no extension module, so one wheel serves every CPython from 3.11 on.
    tags = [
        "--python-tag=cp311",
        "--abi-tag=abi3",
        f"--platform-tag={WHEEL_TAGS[f'{SYSTEM}-{CPU}']}",
    ]
    run(
        sys.executable,
        "-m",
        "wheel",
        "tags",
        "--remove",
        *tags,
        out / f"lariat-{VERSION}-py3-none-any.whl",
    )


def npm_pack(folder: Path, manifest: dict[str, object], out: Path) -> None:
    (folder / "package.json").write_text(json.dumps(manifest, indent=2))
    run("npm", "pack", "--silent", "--pack-destination", out, folder)


def javascript(
    work: Path, compiled: Path, modules: Path | None, platforms: list[str], out: Path
) -> None:
    stage(work, None)
    shutil.copytree(compiled, work / "dist")
    if modules and modules.exists():
        shutil.copytree(modules, work / "dist/modules")
    elif modules:
        print("This npm package will not run in a browser: run `scripts/cross web build` first.")
    optional = {f"lariat-{name}": VERSION for name in platforms}
    npm_pack(work, MANIFEST | {"optionalDependencies": optional}, out)


def node_module(work: Path, native: Path | None, out: Path) -> None:
    own = {key: MANIFEST[key] for key in ("version", "license")}
    own |= {"name": f"lariat-{SYSTEM}-{CPU}", "os": [SYSTEM], "cpu": [CPU]}
    own |= {"libc": ["glibc"]} if SYSTEM == "linux" else {}
    stage(work, native, "lariat_node", "lariat.node")
    npm_pack(work, own, out)


def dart(work: Path, native: Path | None, out: Path) -> None:
    abi = f"{ {'darwin': 'macos', 'win32': 'windows'}.get(SYSTEM, SYSTEM) }_{CPU}"
    stage(work / "lariat", None)
    shutil.copytree(BINDINGS / "dart/lib", work / "lariat/lib")
    shutil.copy(BINDINGS / "dart/pubspec.yaml", work / "lariat")
    stage(work / "lariat/native" / abi, native, "lariat_c")
    shutil.make_archive(str(out / f"lariat-dart-{VERSION}-{abi}"), "gztar", work, "lariat")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--native", type=Path, help="without it, they need LARIAT_NATIVE to run")
    parser.add_argument("--javascript", type=Path, required=True, help="what tsc has written")
    parser.add_argument("--modules", type=Path, help="the WebAssembly modules, for browsers")
    parser.add_argument("--web-only", action="store_true", help="pack nothing native")
    # npm would look any other name up in its registry, where it is not ours until it is published.
    parser.add_argument("--platforms", nargs="+", default=[f"{SYSTEM}-{CPU}"], choices=WHEEL_TAGS)
    parser.add_argument("out", type=Path)
    given = parser.parse_args()
    given.out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        platforms = [] if given.web_only else given.platforms
        javascript(Path(folder, "npm"), given.javascript, given.modules, platforms, given.out)
        if given.web_only:
            return
        node_module(Path(folder, "node"), given.native, given.out)
        python(Path(folder, "python"), given.native, given.out)
        dart(Path(folder, "dart"), given.native, given.out)


if __name__ == "__main__":
    main()
