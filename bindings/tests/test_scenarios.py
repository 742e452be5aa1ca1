"""One list of scenarios, which each binding's program acts out and reports on as JSON."""

import functools
import http.server
import json
import threading

import pytest
from apps import MODELS, run
from expected import EXPECTED


@pytest.fixture(scope="module")
def files():
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=MODELS)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize("name", EXPECTED)
def test_scenario(language, name, files, tmp_path):
    assert json.loads(run(language, "scenarios", name, files, tmp_path)) == EXPECTED[name]


@pytest.mark.parametrize("isolation", ["process", "thread"])
def test_a_program_exits_with_work_running_and_leaves_no_worker(language, isolation):
    # A worker that lived on would hold the pipes open, and this would time out.
    assert json.loads(run(language, "scenarios", "exit_with_work", isolation)) == {"began": True}
