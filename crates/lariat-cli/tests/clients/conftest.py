import shutil

import pytest
from browsing import launch, profile, ready, visit
from playwright.sync_api import sync_playwright
from serving import LONG_CONTEXT, TARGET, TINY_VISION, generated, serve, speech


@pytest.fixture(scope="module")
def server():
    """The page's. The other tests' files each have one of their own."""
    seer = shutil.copytree(TINY_VISION, TARGET / "clients/models/seer", dirs_exist_ok=True)
    (seer / "chat_template.jinja").write_text("{% for m in messages %}>{{ m.content }}{% endfor %}")
    models = generated("markup", "endless", "thinker", "hello")
    with serve(*models, f"--model={seer}", *speech("tts"), *speech("asr"), LONG_CONTEXT) as running:
        yield running


@pytest.fixture(scope="module")
def playwright():
    with sync_playwright() as running:
        yield running


@pytest.fixture(scope="module")
def browser(playwright):
    with launch(playwright) as running:
        yield running


@pytest.fixture
def context(browser, request):
    with profile(browser, request.node.name) as opened:
        yield opened


@pytest.fixture
def page(context, server):
    return ready(visit(context, server))
