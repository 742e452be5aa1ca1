"""The conversations that the page keeps in the browser."""

import json
from pathlib import Path

from browsing import (
    DOWNLOADS,
    IS_FIREFOX,
    QUOTA_BYTES,
    answered,
    ask,
    box,
    button,
    last_messages,
    ready,
    reload,
    send,
    until,
    visit,
)
from playwright.sync_api import expect
from serving import HOTEL_SIGN

WRITE = """([name, version, stores]) => new Promise((resolve, reject) => {
  const request = indexedDB.open(name, version);
  request.onupgradeneeded = () => {
    for (const [name, records] of Object.entries(stores)) {
      const store = request.result.createObjectStore(name);
      for (const [key, value] of records) store.put(value, key);
    }
  };
  request.onsuccess = () => resolve(request.result.close());
  request.onerror = () => reject(request.error);
})"""
# Random, since browsers compress what they store.
TYPE_NOISE = """(bytes) => {
  const piece = () => btoa(String.fromCharCode(...crypto.getRandomValues(new Uint8Array(49152))));
  const images = Array.from({ length: bytes >> 16 }, piece).join("");
  const data = new DataTransfer();
  data.items.add(new File([Uint8Array.from(atob(images), (it) => it.charCodeAt(0))], "a.png", { type: "image/png" }));
  Object.assign(document.querySelector("#files"), { files: data.files }).dispatchEvent(new Event("change"));
}"""


def titles(page):
    return page.locator("#chats li > :first-child")


def manage(page, title):
    button(page, f"Rename, export or delete {title}").click()


def delete(page, title):
    manage(page, title)
    page.once("dialog", lambda question: question.accept())
    button(page, "Delete").click()


def export(page, title):
    def saved():
        files = [it for it in DOWNLOADS.rglob("*") if it.suffix not in (".part", ".crdownload")]
        return {it for it in files if it.is_file() and it.stat().st_size}

    before = saved()
    manage(page, title)
    button(page, "Export").click()
    until(lambda: saved() - before)
    [file] = saved() - before
    button(page, "Close").click()
    return json.loads(file.read_bytes())


def test_a_reload_keeps_the_conversation_the_draft_and_a_reply_that_was_coming(page):
    ask(page, "thinker", "What is 2 + 2?")
    send(page, "endless", "Sing.")
    expect(page.locator(".text").last).to_contain_text("la di")
    page.get_by_label("Model").select_option("seer")
    page.locator("#files").set_input_files(HOTEL_SIGN)
    expect(page.locator("#attachments img")).to_have_count(1)
    reload(page)
    box(page).press_sequentially("Half a thou")
    page.reload()
    expect(page.locator(".user")).to_have_text(["What is 2 + 2?", "Sing."])
    expect(page.locator(".text")).to_contain_text(["Four.", "la"])
    expect(page.locator(".speed").last).to_contain_text("Unfinished")
    expect(box(page)).to_have_value("Half a thou")
    expect(page.locator("#attachments img")).to_have_count(1)
    expect(page.get_by_label("Model")).to_have_value("seer")


def test_conversations_are_kept_renamed_exported_and_deleted(page):
    ask(page, "hello", "First <b>")
    box(page).fill("A draft")
    button(page, "New chat").click()
    expect(page.locator("#welcome")).to_be_visible()
    expect(box(page)).to_have_value("")
    ask(page, "thinker", "Second")
    expect(titles(page)).to_have_text(["Second", "First <b>"])

    manage(page, "First <b>")
    page.get_by_label("Name", exact=True).fill("Greetings")
    page.keyboard.press("Enter")
    reload(page)
    exported = export(page, "Greetings")
    assert (exported["version"], exported["title"]) == (1, "Greetings")
    assert [(it["text"], it["reply"]["text"]) for it in exported["turns"]] == [
        ("First <b>", "Hello there!")
    ]

    button(page, "Greetings").click()
    expect(box(page)).to_have_value("A draft")
    expect(page.get_by_label("Model")).to_have_value("hello")
    delete(page, "Greetings")
    expect(page.locator("#welcome")).to_be_visible()
    reload(page)
    expect(titles(page)).to_have_text(["Second"])


def test_two_tabs_lose_none_of_each_others_changes(page, context, server):
    ask(page, "hello", "One.")
    send(page, "endless", "Two.")
    other = ready(visit(context, server, "/#" + page.url.split("#")[1]))
    expect(other.locator(".user")).to_have_text(["One.", "Two."])
    ask(other, "hello", "Three.")
    manage(other, "One.")
    other.get_by_label("Name", exact=True).fill("Counting")
    other.keyboard.press("Enter")
    box(other).fill("Mine")

    page.bring_to_front()
    button(page, "Stop").click()
    answered(page, 3)
    reload(page)
    for tab in (page, other):
        expect(tab.locator(".user")).to_have_text(["One.", "Two.", "Three."])
        expect(tab.locator(".speed").nth(1)).to_contain_text("Stopped")
        expect(titles(tab)).to_have_text(["Counting"])

    delete(page, "Counting")
    expect(other.locator("#notice")).to_contain_text("deleted in another tab")
    expect(other.locator(".user")).to_have_count(0)
    expect(box(other)).to_have_value("Mine")


def test_full_storage_is_reported_and_what_waited_is_saved_once_there_is_room(
    page, context, server
):
    if not IS_FIREFOX:
        quota = {"origin": server.url, "quotaSize": QUOTA_BYTES}
        context.new_cdp_session(page).send("Storage.overrideQuotaForOrigin", quota)
    for name in ("First", "Second"):
        button(page, "New chat").click()
        ask(page, "hello", name)
        page.get_by_label("Model").select_option("seer")
        page.evaluate(TYPE_NOISE, QUOTA_BYTES * 6 // 10)
        expect(page.locator("#attachments img")).to_have_count(1)
    expect(page.get_by_role("alert")).to_contain_text("storage is full")
    assert len(export(page, "Second")["draft"]["images"]) == 1

    delete(page, "First")
    expect(page.locator("#notice")).to_be_empty()
    reload(page)
    expect(page.locator("#attachments img")).to_have_count(1)


def test_blocked_storage_is_reported_and_the_page_works(context, server):
    context.add_init_script(
        """for (const name of ["indexedDB", "sessionStorage"])
             Object.defineProperty(window, name, { get() { throw new DOMException("denied", "SecurityError") } })"""
    )
    page = ready(visit(context, server))
    expect(page.get_by_role("alert")).to_contain_text("storage is blocked")
    ask(page, "hello", "First")
    button(page, "New chat").click()
    button(page, "First").click()
    ask(page, "hello", "Second")
    assert len(last_messages(page)) == 3
    assert len(export(page, "First")["turns"]) == 2


def seed(context, server, version):
    stores = json.loads(Path(__file__).with_name("conversations-v1.json").read_text())
    with context.new_page() as page:
        page.goto(f"{server.url}/page/style.css")
        page.evaluate(WRITE, ["lariat", version, stores])
    return ready(visit(context, server))


def test_version_1_opens_whole(context, server):
    page = seed(context, server, 1)
    button(page, "Café ☕").click()
    expect(page.locator(".user")).to_have_text(["Hi.", "Unanswered"])
    expect(page.locator(".assistant").first).to_contain_text(
        "ThinkingA greeting.HelloThe model stopped.Detailssignal 92 tokens"
    )
    expect(box(page)).to_have_value("Unsent")
    expect(page.locator("#attachments img")).to_have_count(1)
    exported = export(page, "Café ☕")
    assert [exported[it] for it in ("model", "system", "sampling")] == [
        "hello",
        "Be brief.",
        {"temperature": 0.5},
    ]


def test_a_later_version_is_left_alone(context, server):
    page = seed(context, server, 2)
    ask(page, "hello", "Hi.")
    expect(page.get_by_role("alert")).to_contain_text("A newer Lariat")
    assert page.evaluate("indexedDB.databases()") == [{"name": "lariat", "version": 2}]
