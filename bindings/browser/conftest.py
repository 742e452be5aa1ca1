import pytest
from playwright.sync_api import expect, sync_playwright
from servers import CORS, DIST, ISOLATION, serving
from tabs import PATIENCE_MS, launch, visit

expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="session")
def playwright():
    with sync_playwright() as running:
        yield running


@pytest.fixture(scope="session")
def browser(playwright, tmp_path_factory):
    running = launch(playwright, tmp_path_factory.mktemp("profile"))
    yield running
    running.close()


@pytest.fixture
def context(browser):
    """An error that nothing catches fails the test."""
    errors = []

    def note(fault):
        errors.append(fault.error.message)

    browser.on("weberror", note)
    yield browser
    browser.remove_listener("weberror", note)
    for page in browser.pages[1:]:
        page.close()
    # The page never sees these: a thread's trap, and Firefox's word of a script that a test hid.
    expected = ("unreachable", "/lariat/dist/")
    assert [error for error in errors if not any(it in error for it in expected)] == []


@pytest.fixture
def hub():
    with serving(CORS) as server:
        yield server


@pytest.fixture(scope="session")
def shared_site():
    """Its origin keeps the real models from one test to the next."""
    with serving(ISOLATION, DIST) as server:
        yield server


@pytest.fixture
def site():
    """A new origin, whose storage is empty."""
    with serving(ISOLATION, DIST) as server:
        yield server


@pytest.fixture
def page(context, site, hub):
    return visit(context, site, hub)
