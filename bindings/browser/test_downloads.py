"""The cache in the origin's private file system."""

import hashlib
import re

from servers import MODELS, serving
from tabs import IS_FIREFOX, launch, run, visit

HELLO = MODELS / "hello.gguf"
PINNED = f"/models/hello.gguf#sha256={hashlib.sha256(HELLO.read_bytes()).hexdigest()}"
PART = HELLO.stat().st_size // 2
# Starts a pull, and returns once it has come to a stage, or to so many bytes.
PULL_UNTIL = """globalThis.pull = models.pull(hub + source);
    for (const events = pull[Symbol.asyncIterator](); ; ) {
      const { stage, done } = (await events.next()).value.progress;
      if (stage === until || done === until) return void (globalThis.rest = all(events));
    }"""


def sparse(folder, name, size):
    with (folder / name).open("wb") as file:
        file.write(b"GGUF")
        file.truncate(size)
    return folder / name


def test_a_download_goes_on_after_a_reload_and_is_verified(page, hub):
    hub.pause_after = PART
    run(page, PULL_UNTIL, source=PINNED, until=PART)
    page.reload()
    hub.go_on.set()
    assert run(page, "return (await models.list())[0].complete") is False
    assert run(page, "return (await Engine.load(hub + source)).status.health", source=PINNED)
    assert [wanted for _, wanted in hub.requests] == ["bytes=0-", f"bytes={PART}-"]


def test_a_cancel_ends_a_download_that_has_stalled(page, hub):
    hub.pause_after = PART
    run(page, PULL_UNTIL, source=PINNED, until=PART)
    assert run(page, "pull.cancel(); return failure(() => rest)")["name"] == "CancelledError"


def test_a_wrong_hash_is_refused_and_nothing_is_kept(page):
    error, listed = run(
        page,
        "return [await failure(() => models.pull(hub + source)), await models.list()]",
        source=f"/models/hello.gguf#sha256={'0' * 64}",
    )
    assert (error["name"], listed) == ("DownloadError", [])
    assert PINNED[-64:] in error["message"]


def test_two_tabs_share_one_download(context, site, hub):
    hub.pause_after = PART
    first, second = (visit(context, site, hub) for _ in range(2))
    run(first, PULL_UNTIL, source=PINNED, until=PART)
    run(second, PULL_UNTIL, source=PINNED, until="wait")
    hub.go_on.set()
    assert run(first, "return pull") == run(second, "return pull")
    assert len(hub.requests) == 1
    # Neither tab remembers what the other has since removed.
    assert run(first, "return models.remove(hub + source)", source=PINNED) >= HELLO.stat().st_size
    assert run(second, "return (await Engine.load(hub + source)).status.health", source=PINNED)
    assert len(hub.requests) == 2


def test_a_tab_takes_over_from_one_that_is_closed(context, site, hub):
    hub.pause_after = PART
    first, second = (visit(context, site, hub) for _ in range(2))
    run(first, PULL_UNTIL, source=PINNED, until=PART)
    run(second, PULL_UNTIL, source=PINNED, until="wait")
    hub.pause_after = None
    first.close()
    assert len(run(second, "return pull")) == 1
    assert hub.requests[-1][1] == f"bytes={PART}-"


def test_a_server_without_cors_is_named_as_a_cause(page):
    with serving({}) as closed:
        source = f"{closed.url}/models/hello.gguf?signature=secret"
        error = run(page, "return failure(() => models.pull(source))", source=source)
    assert "CORS" in error["message"]
    assert "secret" not in error["message"]


def test_weights_beyond_the_address_space_are_refused_before_they_are_fetched(page, hub, tmp_path):
    hub.replaced = {"/large.gguf": sparse(tmp_path, "large", 5 << 30)}
    hub.pause_after = 1 << 20
    error = run(page, "return failure(() => Engine.load(hub + '/large.gguf'))")
    assert (error["name"], error["needed"], error["total"]) == (
        "OutOfMemoryError",
        5 << 30,
        1 << 32,
    )


def test_a_full_quota_is_refused_with_the_numbers(playwright, site, hub, tmp_path):
    hub.replaced = {"/large.gguf": sparse(tmp_path, "large", 64 << 20)}
    context = launch(playwright, tmp_path / "profile", quota_kib=16 << 10)
    try:
        page = visit(context, site, hub)
        if not IS_FIREFOX:
            quota = {"origin": site.url, "quotaSize": 16 << 20}
            context.new_cdp_session(page).send("Storage.overrideQuotaForOrigin", quota)
        error = run(page, "return failure(() => Engine.load(hub + '/large.gguf'))")
        assert error["name"] == "DownloadError"
        assert re.search(
            r"no more storage; it holds \d+ MiB, .* quota is \d+ MiB", error["message"]
        )
        after = """if ((await models.list()).length) await models.remove(hub + '/large.gguf');
            return (await Engine.load(hub + '/models/hello.gguf')).status.health"""
        assert run(page, after) == "ready"
    finally:
        context.close()
