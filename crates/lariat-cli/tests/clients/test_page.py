"""The chat page in headless Chromium. Each test leaves a screenshot in target/clients."""

import os
import shutil
import signal
import time
from collections.abc import Iterator

import pytest
from playwright.sync_api import Browser, Page, expect, sync_playwright
from serving import (
    HOTEL_SIGN,
    KEY,
    LONG_CONTEXT,
    TARGET,
    TINY_VISION,
    Server,
    generated,
    serve,
    speech,
)

PATIENCE_MS = 60_000
CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--use-fake-device-for-media-stream",
    "--use-fake-ui-for-media-stream",
]

expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="module")
def server() -> Iterator[Server]:
    seer = shutil.copytree(TINY_VISION, TARGET / "clients/models/seer", dirs_exist_ok=True)
    (seer / "chat_template.jinja").write_text("{% for m in messages %}>{{ m.content }}{% endfor %}")
    with serve(
        *generated("markup", "endless", "thinker"),
        f"--model={seer}",
        *speech("tts"),
        *speech("asr"),
        LONG_CONTEXT,
    ) as running:
        yield running


@pytest.fixture(scope="module")
def browser() -> Iterator[Browser]:
    path = os.environ.get("CHROMIUM") or shutil.which("chromium")
    assert path, "install chromium, or name it in CHROMIUM"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=CHROMIUM_FLAGS)


@pytest.fixture
def page(browser: Browser, server: Server, request: pytest.FixtureRequest) -> Iterator[Page]:
    page = browser.new_page(viewport={"width": 860, "height": 720})
    page.set_default_timeout(PATIENCE_MS)
    faults: list[str] = []
    urls: list[str] = []
    page.on("pageerror", lambda error: faults.append(error.message))
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda request: urls.append(request.url))
    page.goto(server.url)
    page.get_by_label("API key").fill(KEY)
    page.keyboard.press("Enter")
    expect(page.locator("#model option").first).to_be_attached()
    expect(page.locator("#notice")).to_be_empty()
    yield page

    page.screenshot(path=TARGET / f"clients/{request.node.name}.png")
    page.close()
    # A breach of the content security policy would be logged too.
    assert [fault for fault in faults if "status of 401" not in fault] == []
    assert [url for url in urls if not url.startswith((server.url, "data:"))] == []


def send(page: Page, model: str, text: str) -> None:
    page.get_by_label("Model").select_option(model)
    page.get_by_label("Message").fill(text)
    page.keyboard.press("Enter")


def test_markdown_is_rendered_and_html_stays_text(page: Page) -> None:
    expect(page.locator("#model option")).to_have_text(["markup", "endless", "thinker", "seer"])
    send(page, "markup", "What does <script>window.hacked = true</script> do?")
    reply = page.locator(".assistant[aria-busy=false]")
    expect(reply.locator(".speed")).to_contain_text("tokens/s")
    expect(page.locator(".user")).to_contain_text("<script>")
    expect(reply).to_contain_text("In a reply, <script>window.hacked = true</script> is only text.")
    for selector, text in [
        ("strong", "script"),
        ("em", "only text"),
        ("pre code", "<script>alert(1)</script>"),
        ("ol > li > ul code", "code"),
        ("a", "a picture"),
        ("th:last-child", "Shown as"),
        ("blockquote", "2 * 3 * 4 and snake_case_names stay as they are."),
    ]:
        expect(reply.locator(selector)).to_have_text([text])
    expect(page.locator("#messages").locator("script, img")).to_have_count(0)
    assert page.evaluate("window.hacked") is None


def test_stop_cancels_the_reply_and_the_chat_goes_on(page: Page, server: Server) -> None:
    send(page, "endless", "Sing.")
    expect(page.locator(".assistant")).to_contain_text("la di la")
    page.get_by_role("button", name="Stop", exact=True).click()
    expect(page.locator(".speed")).to_contain_text("Stopped")
    deadline = time.monotonic() + PATIENCE_MS / 1000
    while 'model="endless",outcome="disconnected"} 1' not in server.get("/metrics"):
        assert time.monotonic() < deadline
        time.sleep(0.05)

    send(page, "thinker", "What is 2 + 2?")
    expect(page.locator(".assistant .text").last).to_have_text("Four.")
    page.get_by_text("Thinking").last.click()
    expect(page.get_by_text("Two and two.")).to_be_visible()


def test_a_lost_worker_is_shown_and_retry_recovers(page: Page, server: Server) -> None:
    send(page, "endless", "Sing.")
    expect(page.locator(".assistant")).to_contain_text("la di la")
    os.kill(server.health("endless")["worker_pid"], signal.SIGKILL)
    expect(page.get_by_role("alert")).to_contain_text("the worker was lost")
    page.get_by_role("button", name="Retry").click()
    expect(page.locator(".assistant[aria-busy=true]")).to_contain_text("la di la")
    expect(page.locator(".assistant")).to_have_count(1)
    page.get_by_role("button", name="New chat").click()
    expect(page.locator("#welcome")).to_be_visible()


def test_dictation_and_reading_aloud(page: Page) -> None:
    microphone = page.get_by_label("Dictate")
    microphone.click()
    expect(microphone).to_have_attribute("aria-pressed", "true")
    # The fake microphone beeps twice a second.
    page.wait_for_timeout(2000)
    microphone.click()
    expect(page.get_by_label("Message")).to_have_value("hello world")

    send(page, "thinker", "What is 2 + 2?")
    with page.expect_response("**/v1/audio/speech") as speaking:
        page.get_by_role("button", name="Read aloud").click()
    assert speaking.value.ok
    assert (speaking.value.request.post_data_json or {})["input"] == "Four."
    # The label comes back once the sound has been played to its end.
    expect(page.get_by_role("button", name="Read aloud")).to_be_visible()
    expect(page.locator("#notice")).to_be_empty()


def test_an_image_goes_to_a_model_that_sees(page: Page) -> None:
    attach = page.get_by_label("Attach images")
    expect(attach).to_be_hidden()
    page.get_by_label("Model").select_option("seer")
    with page.expect_file_chooser() as chooser:
        attach.click()
    chooser.value.set_files([HOTEL_SIGN, HOTEL_SIGN])
    expect(page.locator("#attachments img")).to_have_count(2)
    page.get_by_alt_text("Remove hotel.png").first.click()
    with page.expect_response("**/v1/chat/completions") as asking:
        send(page, "seer", "What word is written?")
    assert asking.value.ok
    [message] = (asking.value.request.post_data_json or {})["messages"]
    assert [part["type"] for part in message["content"]] == ["image_url", "text"]
    expect(page.locator(".user img")).to_have_count(1)
