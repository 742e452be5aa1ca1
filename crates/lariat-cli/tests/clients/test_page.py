"""Chatting on the page. Each test leaves a screenshot in target/clients."""

import os
import signal

import pytest
from browsing import (
    IS_FIREFOX,
    answered,
    ask,
    box,
    button,
    last_messages,
    ready,
    requests,
    send,
    set_options,
    until,
    visit,
)
from playwright.sync_api import expect
from serving import HOTEL_SIGN, KEY, SMOLVLM, TARGET, generated, serve

RENDER = """async (text) => {
  const node = document.createElement("div");
  (await import("./page/markdown.js")).render(node, text);
  return node.textContent;
}"""


def test_markdown_is_rendered_and_html_stays_text(page):
    expect(page.locator("#model option")).to_have_text(
        ["markup", "endless", "thinker", "hello", "seer"]
    )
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


def test_stop_cancels_the_reply_and_the_chat_goes_on(page, server):
    send(page, "endless", "Sing.")
    expect(page.locator(".assistant")).to_contain_text("la di la")
    page.get_by_role("button", name="Stop", exact=True).click()
    expect(page.locator(".speed")).to_contain_text("Stopped")
    until(lambda: 'model="endless",outcome="disconnected"}' in server.get("/metrics"))

    send(page, "thinker", "What is 2 + 2?")
    expect(page.locator(".assistant .text").last).to_have_text("Four.")
    page.get_by_text("Thinking").last.click()
    expect(page.get_by_text("Two and two.")).to_be_visible()


def test_a_lost_worker_is_shown_and_retry_recovers(page, server):
    send(page, "endless", "Sing.")
    expect(page.locator(".assistant")).to_contain_text("la di la")
    os.kill(server.health("endless")["worker_pid"], signal.SIGKILL)
    expect(page.get_by_role("alert")).to_contain_text("the worker was lost")
    page.get_by_role("button", name="Retry").click()
    expect(page.locator(".assistant[aria-busy=true]")).to_contain_text("la di la")
    expect(page.locator(".assistant")).to_have_count(1)
    page.get_by_role("button", name="New chat").click()
    expect(page.locator("#welcome")).to_be_visible()


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("**bold** and ***both***", "bold and both"),
        ("a_b_c, 2*3 and 5 * 6 * 7", "a_b_c, 2*3 and 5 * 6 * 7"),
        ("`` a`b `` in C:\\Users\\me", "a`b in C:\\Users\\me"),
        ("[1]: https://example.org/source", "[1]: https://example.org/source"),
        ("[](https://example.org/)", "https://example.org/"),
        ("[near](../file.md) <b>and</b>", "[near](../file.md) <b>and</b>"),
        ("```py title=a.py\nopen fence", "py title=a.pyCopyopen fence"),
        ("| a \\| b | c |\n|-|-|\n| d |", "a | bcd"),
        ("| a |\n|-|\n| `x|y` | extra |", "| a |\n|-|\n| `x|y` | extra |"),
        (">" * 150 + " deep", ">" * 150 + " deep"),
    ],
    ids=range(10),
)
def test_markdown_drops_no_words(page, text, shown):
    assert page.evaluate(RENDER, text) == shown


def attach(page, *files):
    page.get_by_label("Model").select_option("seer")
    expect(page.get_by_label("Attach images")).to_be_visible()
    page.locator("#files").set_input_files(files)
    expect(page.locator("#attachments img")).to_have_count(len(files))


@pytest.fixture
def smolvlm():
    with serve(*generated("hello"), f"--model=seer={SMOLVLM}", "--image-tokens=64") as running:
        yield running


def test_a_picture_goes_to_a_model_that_sees_and_does_not_stop_one_that_cannot(context, smolvlm):
    page = ready(visit(context, smolvlm))
    expect(page.get_by_label("Attach images")).to_be_hidden()
    set_options(page, {"Token limit": "20", "Temperature": "0"})
    attach(page, HOTEL_SIGN, HOTEL_SIGN)
    page.get_by_alt_text("Remove image 1").click()
    ask(page, "seer", "What word is written?")
    expect(page.locator(".text")).to_contain_text("hotel", ignore_case=True)
    expect(page.locator(".user img")).to_have_count(1)

    ask(page, "hello", "And now?")
    expect(page.locator(".text").last).to_have_text("Hello there!")
    expect(page.locator(".speed").last).to_contain_text("cannot see the pictures")
    assert last_messages(page)[0][1].startswith(
        "[A picture was attached here, which you cannot see.]"
    )


def test_a_message_whose_reply_was_stopped_before_a_word_still_goes_to_the_model(page):
    first = "x" * 100_000
    send(page, "endless", first)
    button(page, "Stop").click()
    answered(page, 1)
    expect(page.locator(".text")).to_be_empty()
    send(page, "endless", "Go on.")
    expect(page.locator(".user")).to_have_count(2)
    assert last_messages(page) == [("user", f"{first}\n\nGo on.")]


def test_a_double_click_counts_as_one(page):
    page.get_by_label("Model").select_option("endless")
    box(page).fill("Sing.")
    button(page, "Send").dblclick()
    expect(page.locator(".assistant[aria-busy=true]")).to_contain_text("la di la")
    box(page).fill("Not yet.")
    button(page, "Stop").dblclick()
    answered(page, 1)
    expect(box(page)).to_have_value("Not yet.")
    assert len(requests(page)) == 1


def test_nothing_is_lost_while_the_server_is_down(context):
    with serve(*generated("hello")) as first:
        page = ready(visit(context, first))
        ask(page, "hello", "Hi.")
    problem = page.get_by_role("alert")
    button(page, "Retry").click()
    expect(problem).to_contain_text("The server cannot be reached.")
    expect(page.locator(".text")).to_have_text(["Hello there!"])

    button(page, "Edit").click()
    page.get_by_label("Edited message").fill("Good day.")
    button(page, "Send edit").click()
    expect(page.get_by_label("Edited message")).to_have_value("Good day.")
    button(page, "Cancel").click()
    expect(page.locator(".user")).to_have_text(["Hi."])

    send(page, "hello", "Still there?")
    expect(button(page, "Try again")).to_be_visible()
    expect(box(page)).to_have_value("Still there?")
    with serve(*generated("hello"), port=int(first.url.rsplit(":")[-1])):
        button(page, "Try again").click()
        answered(page, 2)
        expect(page.locator(".text")).to_have_text(["Hello there!"] * 2)


def test_a_refused_message_returns_to_the_box(page, tmp_path):
    long = "x" * 140_000
    send(page, "hello", long)
    expect(page.get_by_role("alert")).to_contain_text("That is too long for this model.")
    assert box(page).input_value() == long
    expect(page.locator(".user")).to_have_count(0)

    (tmp_path / "cut.png").write_bytes(HOTEL_SIGN.read_bytes()[:40])
    attach(page, tmp_path / "cut.png")
    send(page, "seer", "What is this?")
    expect(page.get_by_role("alert")).to_contain_text("the PNG is cut short")
    expect(box(page)).to_have_value("What is this?")
    page.get_by_alt_text("Remove image 1").click()
    ask(page, "hello", "Hi.")
    assert last_messages(page) == [("user", "Hi.")]


def test_the_key_dialog_can_be_opened_again(context, server):
    page = visit(context, server, key="wrong")
    expect(page.get_by_text("That key was not accepted.")).to_be_visible()
    page.keyboard.press("Escape")
    expect(page.get_by_role("alert")).to_contain_text("This server needs its API key.")
    button(page, "Try again").click()
    page.get_by_label("API key").fill(f" {KEY} ")
    page.keyboard.press("Enter")
    ask(ready(page), "hello", "Hi.")


@pytest.mark.parametrize("kept_bytes", [10, -1000])
def test_a_model_that_cannot_load_gets_plain_words_and_another_try(context, tmp_path, kept_bytes):
    file, whole = tmp_path / "hello.gguf", (TARGET / "clients/models/hello.gguf").read_bytes()
    file.write_bytes(whole)
    with serve(f"--model={file}") as server:
        file.write_bytes(whole[:kept_bytes])
        page = visit(context, server)
        until(lambda: page.locator("#model option, #notice .error").count())
        box(page).fill("Hi.")
        box(page).press("Enter")
        expect(page.locator("#notice p")).to_contain_text("The model could not be loaded.")
        file.write_bytes(whole)
        button(page, "Try again").click()
        until(lambda: box(ready(page)).press("Enter") or page.locator(".turn").count())
        expect(page.locator(".text")).to_have_text(["Hello there!"])
        expect(page.locator("#notice")).to_be_empty()


def test_an_edit_replaces_a_message_and_what_follows_it(page):
    for text in ("One.", "Two.", "Three."):
        ask(page, "hello", text)
    button(page, "Edit").nth(1).click()
    page.get_by_label("Edited message").fill("Zwei.")
    page.keyboard.press("Enter")
    answered(page, 2)
    expect(page.locator(".user")).to_have_text(["One.", "Zwei."])
    assert last_messages(page) == [
        ("user", "One."),
        ("assistant", "Hello there!"),
        ("user", "Zwei."),
    ]


def test_the_system_prompt_and_sampling_reach_the_model(page):
    button(page, "Settings").click()
    page.get_by_label("System prompt").fill("Be <brief>.")
    given = {"Temperature": 0, "Top-p": 0.5, "Top-k": 3, "Min-p": 0.1, "Token limit": 2, "Seed": 7}
    for label, value in given.items():
        page.get_by_label(label).fill(str(value))
    button(page, "Save").click()
    ask(page, "endless", "Sing.")
    expect(page.locator(".text")).to_have_text("la di")
    expect(page.get_by_text("System prompt: Be <brief>.")).to_be_visible()
    assert last_messages(page)[0] == ("system", "Be <brief>.")
    names = ["temperature", "top_p", "top_k", "min_p", "max_tokens", "seed"]
    assert [requests(page)[-1][name] for name in names] == list(given.values())


def test_a_reply_is_copied_as_it_was_written(page, context):
    if not IS_FIREFOX:
        context.grant_permissions(["clipboard-read", "clipboard-write"])
    ask(page, "markup", "Hi.")
    page.locator(".about").get_by_text("Copy").click()
    expect(button(page, "Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()").startswith("A **script** element")
