"""Runs snippets in Chromium, or in Firefox if BROWSER_KIND says so."""

import os
import shutil
from pathlib import Path
from typing import Any

from playwright.sync_api import BrowserContext, Page, Playwright
from servers import Server

IS_FIREFOX = os.environ.get("BROWSER_KIND") == "firefox"
PATIENCE_MS = 1000 * int(os.environ.get("PATIENCE_SECONDS", "240"))
SMOL = "hf://HuggingFaceTB/SmolLM2-135M-Instruct"
PARIS = "What is the capital of France?"


def launch(playwright: Playwright, profile: Path, quota_kib: int = 16 << 20) -> BrowserContext:
    """A private context keeps its files in memory, so this one has a profile, as users do."""
    name = "firefox" if IS_FIREFOX else "chromium"
    path = os.environ.get(name.upper()) or shutil.which(name)
    assert path, f"install {name}, or name it in {name.upper()}"
    if IS_FIREFOX:
        context = playwright.firefox.launch_persistent_context(
            profile,
            channel="moz-firefox",
            executable_path=path,
            firefox_user_prefs={"dom.quotaManager.temporaryStorage.fixedLimit": quota_kib},
        )
    else:
        own_hosts_only = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        context = playwright.chromium.launch_persistent_context(
            profile, executable_path=path, args=["--disable-gpu", "--disable-quic", own_hosts_only]
        )
    context.set_default_timeout(PATIENCE_MS)
    return context


def visit(context: BrowserContext, site: Server, hub: Server) -> Page:
    page = context.new_page()
    page.goto(f"{site.url}/page/index.html?hub={hub.url}")
    return page


def run(page: Page, body: str, **values: object) -> Any:
    """Runs an async function's body, with the package's names, the helpers and `values` in scope."""
    return page.evaluate(
        f"""async ({{ {", ".join(values)} }}) => {{
            const {{ workers, hub, fileAt, failure, all }} = await import("./helpers.js");
            const {{ Engine, models, systemInfo }} = await import("lariat");
            const late = new Promise((_, fail) => setTimeout(fail, {PATIENCE_MS}, "it hangs"));
            return Promise.race([late, (async () => {{ {body} }})()]);
        }}""",
        values,
    )
