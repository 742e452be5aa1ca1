"""Opens the chat page in Chromium, or in Firefox if BROWSER_KIND says so, and acts as its user."""

import os
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from playwright.sync_api import Browser, BrowserContext, Locator, Page, Playwright, expect
from serving import KEY, TARGET, Server

PATIENCE_MS = 60_000
IS_FIREFOX = os.environ.get("BROWSER_KIND") == "firefox"
QUOTA_BYTES = 8 << 20
DOWNLOADS = TARGET / "clients/downloads"
CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--use-fake-device-for-media-stream",
    "--use-fake-ui-for-media-stream",
]
FIREFOX_SETTINGS: dict[str, str | float | bool] = {
    "dom.events.testing.asyncClipboard": True,
    "dom.quotaManager.temporaryStorage.fixedLimit": QUOTA_BYTES >> 10,
    "media.navigator.permission.disabled": True,
    "media.navigator.streams.fake": True,
}
# What a browser logs of a request that a test has made fail or has cut off, and of the probe.
EXPECTED_LOGS = (
    "Failed to load resource",
    "WebSocket is closed before the connection is established",
    "ScriptProcessorNode is deprecated",
)

expect.set_options(timeout=PATIENCE_MS)


def launch(playwright: Playwright, *chromium_flags: str, is_dark: bool = False) -> Browser:
    name = "firefox" if IS_FIREFOX else "chromium"
    path = os.environ.get(name.upper()) or shutil.which(name)
    assert path, f"install {name}, or name it in {name.upper()}"
    if IS_FIREFOX:
        return playwright.firefox.launch(
            channel="moz-firefox",
            executable_path=path,
            downloads_path=DOWNLOADS,
            # Playwright cannot emulate a theme there.
            firefox_user_prefs=FIREFOX_SETTINGS | {"ui.systemUsesDarkTheme": int(is_dark)},
        )
    flags = [*CHROMIUM_FLAGS, *chromium_flags]
    return playwright.chromium.launch(executable_path=path, downloads_path=DOWNLOADS, args=flags)


@contextmanager
def profile(browser: Browser, name: str) -> Iterator[BrowserContext]:
    """Its pages must log nothing, which a breach of their policy would, and call no other host."""
    context = browser.new_context(viewport={"width": 1000, "height": 720})
    context.set_default_timeout(PATIENCE_MS)
    context.add_init_script(path=Path(__file__).with_name("probe.js"))
    logged: list[str] = []
    urls: list[str] = []
    context.on("weberror", lambda fault: logged.append(fault.error.message))
    context.on("console", lambda message: logged.append(message.text))
    context.on("request", lambda request: urls.append(request.url))
    try:
        yield context
        unexpected = [line for line in logged if not any(it in line for it in EXPECTED_LOGS)]
        # This comes last, since Playwright adds a style for it that the policy forbids.
        for page in context.pages[:1]:
            page.screenshot(path=TARGET / f"clients/{name}.png")
    finally:
        context.close()
    assert not unexpected, unexpected
    assert [it for it in urls if not it.startswith(("http://127.0.0.1:", "data:", "blob:"))] == []


def visit(context: BrowserContext, server: Server, place: str = "", key: str = KEY) -> Page:
    page = context.new_page()
    page.goto(server.url + place)
    page.get_by_label("API key").fill(key)
    page.keyboard.press("Enter")
    return page


def ready(page: Page) -> Page:
    expect(page.locator("#model option").first).to_be_attached()
    expect(page.locator("#notice")).not_to_contain_text("Finding the models")
    return page


def box(page: Page) -> Locator:
    return page.get_by_label("Message", exact=True)


def button(page: Page, name: str) -> Locator:
    return page.get_by_role("button", name=name, exact=True)


def send(page: Page, model: str, text: str) -> None:
    page.get_by_label("Model").select_option(model)
    box(page).fill(text)
    box(page).press("Enter")


def answered(page: Page, count: int) -> None:
    expect(page.locator(".assistant[aria-busy=false]")).to_have_count(count)
    expect(button(page, "Send")).to_be_visible()


def ask(page: Page, model: str, text: str) -> None:
    before = page.locator(".turn").count()
    send(page, model, text)
    answered(page, before + 1)


def set_options(page: Page, options: dict[str, str]) -> None:
    button(page, "Settings").click()
    for label, value in options.items():
        page.get_by_label(label).fill(value)
    button(page, "Save").click()


def requests(page: Page) -> Any:
    return page.evaluate("probe.requests")


def last_messages(page: Page) -> list[tuple[str, Any]]:
    return [(it["role"], it["content"]) for it in requests(page)[-1]["messages"]]


def until(holds: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE_MS / 1000
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def reload(page: Page) -> None:
    # A person is slower than this, and a write that is still under way is given up by a reload.
    page.evaluate("import('./page/database.js').then((it) => it.readSummaries()).catch(() => {})")
    page.reload()
    ready(page)
