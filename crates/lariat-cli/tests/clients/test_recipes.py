"""Runs each recipe of docs/clients.md, with the real client, on real weights.

RECIPE_MODEL names a chat model to use as it is, in place of the greedy one.
"""

import os
import re
import subprocess
import sys

import pytest
from serving import CRATES, KEY, MINILM, TARGET, serve

PAGE = (CRATES.parent / "docs/clients.md").read_text()
RECIPES = {
    section.split("\n")[0]: re.search(r"```(python|js)\n(.*?)```", section, re.DOTALL).groups()
    for section in PAGE.split("\n## ")[1:]
}
SEARCH = "Document search"
# A recipe that tried to reach any other host, as tracing would, fails before it connects.
GUARDS = {
    "python": """
import os, sys
def guard(event, args):
    if event == "socket.getaddrinfo" or event == "socket.connect":
        address = args[1] if event == "socket.connect" else args[:2]
        if address[0] not in ("127.0.0.1", b"127.0.0.1") or int(address[1]) != PORT:
            print("It tried to reach", address, file=sys.stderr, flush=True)
            os._exit(1)
sys.addaudithook(guard)
""",
    "js": """
const realFetch = globalThis.fetch;
globalThis.fetch = (url, options) =>
  String(url).startsWith("http://127.0.0.1:PORT/") ? realFetch(url, options) : process.exit(1);
""",
}


@pytest.fixture(scope="module")
def server():
    chat = os.environ.get("RECIPE_MODEL", TARGET / "clients/models/greedy")
    reranker = "hf://cross-encoder/ms-marco-MiniLM-L6-v2"
    models = [f"--model=chat={chat}", f"--model=embed={MINILM}", f"--model=rerank={reranker}"]
    with serve(*models, "--timeout=120") as running:
        yield running


def run(name, server, folder):
    language, code = RECIPES[name]
    code = code.replace("http://127.0.0.1:8080", server.url).replace('"unused"', f'"{KEY}"')
    code = GUARDS[language].replace("PORT", server.url.rsplit(":", 1)[1]) + code
    script = folder / ("recipe.py" if language == "python" else "recipe.mjs")
    script.write_text(code)
    (folder / "node_modules").symlink_to(TARGET / "clients/node/node_modules")
    # No key, proxy or tracing switch of the user's may reach the client.
    environment = {"PATH": os.environ["PATH"], "HOME": str(folder)}
    command = [sys.executable if language == "python" else "node", script]
    ran = subprocess.run(
        command, env=environment, capture_output=True, text=True, timeout=300, check=False
    )
    print(ran.stdout)
    assert ran.returncode == 0, ran.stderr
    return ran.stdout


@pytest.mark.parametrize("name", [name for name in RECIPES if name != SEARCH])
def test_a_streamed_chat_a_tool_round_trip_and_a_typed_result(name, server, tmp_path):
    streamed, rest = run(name, server, tmp_path).split("Looking up Paris\n", 1)
    answer, typed = rest.rstrip().rsplit("\n", 1)
    assert "Paris" in streamed
    assert "23" in answer or "sunny" in answer.lower()
    assert typed in ("Person(name='Maria', age=31)", "{ name: 'Maria', age: 31 }")


def test_documents_are_embedded_reranked_and_answered_from(server, tmp_path):
    best, answer = run(SEARCH, server, tmp_path).split("\n", 1)
    assert best.endswith("under the blue flowerpot.")
    assert 0.9 < float(best.split()[0]) <= 1
    assert "flowerpot" in answer
