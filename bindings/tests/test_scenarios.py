"""One list of scenarios, which each binding's program acts out and reports on as JSON."""

import functools
import http.server
import json
import threading

import pytest
from apps import MODELS, run

PARIS = "What is the capital of France?"
EXPECTED = {
    "stream": {"has_paris": True, "pieces_join": True, "finish": "stop", "counted": True},
    "cancel_in_prefill": {"error": "Cancelled", "same_worker": True, "next": "la di "},
    "leave_a_stream": {"error": "Cancelled", "timed_out": True},
    "tools": {"city": "Paris", "roles": "uata", "has_result": True, "failure": "Error: no data"},
    "calls_without_handlers": {"cities": ["Paris", "Rome"], "finish": "tool_calls"},
    "typed": {"name": "Maria", "age": 31, "cut": "Truncated"},
    "saved_chat": {"roles": "sua", "same": True, "cached": True, "image_bytes": True},
    "embed": {"shape": [2, 384], "near": True, "best": 1, "answer": "noul"},
    "speak_and_transcribe": {"heard": PARIS, "live": PARIS, "cue": True, "words": 6},
    "talk": {"heard": PARIS, "outcome": "completed", "spoke": True, "roles": "sua"},
    "killed_worker": {"error": "WorkerLost", "signal": 9, "next": "la di "},
    "double_close": {"running": "Closed or Cancelled", "after": "Closed", "health": "closed"},
    "errors": {"field": "top_p", "tokens_above_context": True, "missing": "Model", "nan": True},
    "download": {"stages": ["download", "load"], "listed": 1, "freed": True},
}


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
