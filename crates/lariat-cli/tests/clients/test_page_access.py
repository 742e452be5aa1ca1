"""The page on a phone, by keyboard alone, and as axe and a screen reader see it."""

import pytest
from browsing import answered, ask, box, button, launch, profile, ready, send, visit
from playwright.sync_api import expect
from serving import HOTEL_SIGN, TARGET

PHONE = {"width": 320, "height": 640}
AXE = TARGET / "tools/page/node_modules/axe-core/axe.min.js"
VIOLATIONS = """axe.run({ preload: false }).then(({ violations }) =>
  violations.map(({ id, impact, nodes }) => [id, impact, nodes.map((it) => it.html)]))"""
TOO_SMALL = """[...document.querySelectorAll("button, select, input, textarea, summary")]
  .filter((it) => it.checkVisibility())
  .filter((it) => Math.min(it.offsetWidth, it.offsetHeight) < 44 || it.getBoundingClientRect().right > innerWidth)
  .map((it) => it.outerHTML)"""


def every_view(page):
    yield
    ask(page, "thinker", "What is 2 + 2?")
    ask(page, "markup", "And <this>?")
    send(page, "hello", "x" * 140_000)
    expect(page.get_by_role("alert")).to_be_visible()
    box(page).fill("A draft")
    page.get_by_label("Model").select_option("seer")
    page.locator("#files").set_input_files(HOTEL_SIGN)
    expect(page.locator("#attachments img")).to_have_count(1)
    button(page, "Edit").last.click()
    yield
    button(page, "Settings").click()
    yield
    page.keyboard.press("Escape")
    if button(page, "Conversations").is_visible():
        button(page, "Conversations").click()
        yield
    page.get_by_label("Rename, export or delete").click()
    yield
    page.keyboard.press("Escape")
    page.evaluate("void import('./page/key.js').then((it) => it.askForKey())")
    expect(page.get_by_label("API key")).to_be_visible()
    yield
    page.keyboard.press("Escape")


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_axe_finds_nothing(playwright, server, theme):
    with launch(playwright, is_dark=theme == "dark") as browser, profile(browser, theme) as context:
        page = ready(visit(context, server))
        page.emulate_media(color_scheme=theme)
        assert page.evaluate(f"matchMedia('(prefers-color-scheme: {theme})').matches")
        page.evaluate(f"() => {{ {AXE.read_text()} }}")
        for _ in every_view(page):
            assert page.evaluate(VIOLATIONS) == []


def test_it_fits_a_phone_and_its_targets_fit_a_finger(page):
    page.set_viewport_size(PHONE)
    for _ in every_view(page):
        assert page.evaluate(TOO_SMALL) == []
        widths = "[...document.querySelectorAll('html, #scroller')].map((it) => it.scrollWidth)"
        assert max(page.evaluate(widths)) <= PHONE["width"]
    button(page, "What is 2 + 2?").click()
    expect(box(page)).to_be_visible()


def tab_to(page, target, key="Shift+Tab"):
    for _ in range(30):
        page.keyboard.press(key)
        if target.evaluate("(it) => it === document.activeElement"):
            return page.keyboard.press("Enter")
    pytest.fail("the keyboard does not reach it")


def test_the_keyboard_alone_is_enough_and_a_whole_reply_is_announced(page):
    expect(box(page)).to_be_focused()
    page.keyboard.type("Hi.\n")
    answered(page, 1)
    expect(page.locator("#announcement")).to_contain_text("stay as they are.")
    for name in ("Retry", "Edit"):
        tab_to(page, button(page, name))
        answered(page, 1)
    page.keyboard.type(" Again.\n")
    expect(page.locator(".user")).to_have_text(["Hi. Again."])
    answered(page, 1)

    tab_to(page, button(page, "Settings"))
    page.keyboard.type("Be brief.")
    tab_to(page, button(page, "Save"), "Tab")
    expect(page.get_by_text("System prompt: Be brief.")).to_be_visible()
    tab_to(page, button(page, "New chat"), "Tab")
    expect(box(page)).to_be_focused()
    tab_to(page, page.get_by_label("Rename, export or delete"))
    page.keyboard.type("Named\n")
    tab_to(page, button(page, "Named"))
    expect(page.locator(".user")).to_have_text(["Hi. Again."])
    expect(box(page)).to_be_focused()
