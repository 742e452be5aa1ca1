"""The demo as a person uses it: from its own server with no bundler, and as a Vite project."""

import re
import shutil
import subprocess
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect
from servers import CORS, DIST, ISOLATION, MODELS, TARGET, TOOLS, serving
from tabs import PARIS


@contextmanager
def started(*command, folder=DIST):
    """Gives the first URL that a server prints."""
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            urls = (re.search(r"http://127\.0\.0\.1:\d+/", line) for line in server.stdout)
            yield next(filter(None, urls))[0]
        finally:
            server.terminate()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def settled(page):
    expect(page.get_by_role("button", name="Stop")).to_be_disabled()
    return page.get_by_role("status").inner_text()


def send(page, text):
    assert settled(page).endswith("is ready.")
    page.get_by_label("Message").fill(text)
    press(page, "Send")


def answers_paris(page):
    press(page, "Load")
    send(page, PARIS)
    assert " tokens in " in settled(page)
    return "Paris" in page.locator(".assistant").inner_text()


def chats_from_a_file_and_stops(page, url):
    page.goto(url)
    page.get_by_label("or a GGUF file").set_input_files(MODELS / "endless.gguf")
    send(page, "<b>hi</b>")
    expect(page.locator(".assistant")).to_contain_text("la di")
    press(page, "Stop")
    assert (settled(page), page.locator(".user").inner_text()) == ("Stopped.", "<b>hi</b>")


def test_the_real_model_answers_and_again_once_its_server_is_gone(context):
    page = context.new_page()
    with started("node", "serve.mjs", "0") as url:
        with serving(CORS) as hub:
            page.goto(f"{url}?hub={hub.url}")
            assert answers_paris(page)
        page.reload()
        assert answers_paris(page)
        page.screenshot(path=TARGET / "web/demo.png")
        chats_from_a_file_and_stops(page, url)


@pytest.mark.parametrize("mode", ["dev", "preview"])
def test_the_packed_package_works_with_vite(context, tmp_path, mode):
    page = re.sub(
        r'(?s)<script type="importmap">.*?</script>', "", (DIST / "index.html").read_text()
    )
    (tmp_path / "index.html").write_text(page)
    (tmp_path / "package.json").write_text('{"type": "module"}')
    (tmp_path / "vite.config.js").write_text(
        f"export default {{ server: {{ headers: {ISOLATION} }} }}"
    )
    shutil.copy(DIST / "demo.js", tmp_path)
    install = ["npm", "install", "--silent", "--no-audit", "--offline", *DIST.glob("lariat-*.tgz")]
    subprocess.run(install, cwd=tmp_path, check=True)
    vite = ["env", "NO_COLOR=1", TOOLS / ".bin/vite"]
    if mode == "preview":
        subprocess.run([*vite, "build"], cwd=tmp_path, check=True)
    with started(*vite, mode, "--host=127.0.0.1", folder=tmp_path) as url:
        chats_from_a_file_and_stops(context.new_page(), url)
