"""A site with the package, and on another origin a server of models that also mirrors the hub."""

import gzip
import hashlib
import json
import mimetypes
import os
import shutil
import threading
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

REPOSITORY = Path(__file__).parents[2]
TARGET = Path(os.environ["LARIAT_TARGET"])
MODELS = TARGET / "clients/models"
TOOLS = TARGET / "tools/browser/node_modules"
DIST = TARGET / "dist/web"
HUB = os.environ.get("HF_ENDPOINT", "https://huggingface.co")
ISOLATION = {
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Embedder-Policy": "require-corp",
}
CORS = {"Access-Control-Allow-Origin": "*", "Access-Control-Expose-Headers": "Content-Range, ETag"}
FOLDERS = {
    "/page/": Path(__file__).with_name("page"),
    "/programs/": REPOSITORY / "bindings/tests/programs",
    "/fixtures/": REPOSITORY / "crates/lariat-fixtures",
    "/tools/": TOOLS,
    "/models/": MODELS,
}


class Server(ThreadingHTTPServer):
    def __init__(self, headers: dict[str, str], root: Path | None) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.headers = headers
        # With none, any other path is the hub's.
        self.root = root
        self.replaced: dict[str, Path | None] = {}
        self.requests: list[tuple[str, str | None]] = []
        # A body stops after so many bytes, until `go_on` is set.
        self.pause_after: int | None = None
        self.go_on = threading.Event()

    def file_for(self, target: str) -> Path | None:
        path = target.partition("?")[0]
        if path in self.replaced:
            return self.replaced[path]
        for prefix, folder in FOLDERS.items():
            if path.startswith(prefix):
                return folder / path.removeprefix(prefix)
        return self.root / path.lstrip("/") if self.root else mirrored(target)


def mirrored(target: str) -> Path:
    file = TARGET / "web/hub" / hashlib.sha256(target.encode()).hexdigest()
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        partial = file.with_suffix(f".{threading.get_ident()}")
        with urllib.request.urlopen(HUB + target) as response, partial.open("wb") as out:
            shutil.copyfileobj(response, out)
        partial.rename(file)
    return file


class Handler(BaseHTTPRequestHandler):
    server: Server

    def do_GET(self) -> None:
        wanted = self.headers["Range"]
        self.server.requests.append((self.path, wanted))
        file = self.server.file_for(self.path)
        if not file or not file.exists():
            return self.begin(404, {"Content-Length": 0})
        if file.is_dir():
            names = [str(it.relative_to(file)) for it in file.rglob("*") if it.is_file()]
            self.begin(200, {})
            self.wfile.write(json.dumps(names).encode())
        elif file.suffix == ".gguf" and "gzip" in self.headers.get("Accept-Encoding", ""):
            # As a CDN may. A page is not told of the encoding, so the length would mislead it.
            body = gzip.compress(file.read_bytes(), 1)
            self.begin(200, {"Content-Encoding": "gzip", "Content-Length": len(body)})
            self.wfile.write(body)
        else:
            with suppress(ConnectionError):
                self.send_file(file, wanted)

    def send_file(self, file: Path, wanted: str | None) -> None:
        size, start = file.stat().st_size, int((wanted or "bytes=0-")[6:-1])
        headers = {"Content-Length": size - start, "ETag": f'"{size}"'}
        headers["Content-Type"] = mimetypes.guess_type(file)[0] or "application/octet-stream"
        if wanted:
            headers["Content-Range"] = f"bytes {start}-{size - 1}/{size}"
        self.begin(206 if wanted else 200, headers)
        with file.open("rb") as content:
            content.seek(start)
            if self.server.pause_after:
                self.wfile.write(content.read(self.server.pause_after))
                self.server.go_on.wait()
            shutil.copyfileobj(content, self.wfile)

    def begin(self, status: int, headers: dict[str, Any]) -> None:
        self.send_response(status)
        for name, value in (self.server.headers | headers).items():
            self.send_header(name, str(value))
        self.end_headers()

    def log_message(self, *_: Any) -> None:
        pass


@contextmanager
def serving(headers: dict[str, str], root: Path | None = None) -> Iterator[Server]:
    with Server(headers, root) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.go_on.set()
            server.shutdown()
