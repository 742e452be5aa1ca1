"""The bindings' shared scenarios, and the jobs and sources that those leave out."""

import re

import pytest
from expected import EXPECTED
from servers import REPOSITORY
from tabs import run, visit


@pytest.mark.parametrize("name", EXPECTED)
def test_scenario(context, shared_site, hub, name):
    page = visit(context, shared_site, hub)
    report = run(page, 'return (await import("./as-node.js")).act(name)', name=name)
    # A Worker is terminated, and gets no signal.
    assert report == {key: value for key, value in EXPECTED[name].items() if key != "signal"}


def test_the_manuals_example_answers(context, shared_site, hub):
    [code] = re.findall(r"(?s)```js\n(.*?)```", (REPOSITORY / "docs/browser.md").read_text())
    body = """await import(URL.createObjectURL(new Blob([code], { type: "text/javascript" })));
        return document.body.innerText"""
    assert "Paris" in run(visit(context, shared_site, hub), body, code=code)


def test_a_real_vision_model_reads_a_picture(context, shared_site, hub):
    text = run(
        visit(context, shared_site, hub),
        """const engine = await Engine.load("hf://HuggingFaceTB/SmolVLM-256M-Instruct", { imageTokens: 64 });
        const image = new Uint8Array(await (await fileAt("/fixtures/images/hotel.png")).arrayBuffer());
        const message = { role: "user", content: [{ image }, "What word is written?"] };
        return (await engine.chat(message, { temperature: 0, maxTokens: 12 })).text""",
    )
    assert "hotel" in text.lower()


@pytest.mark.parametrize("isolation", ["process", "thread"])
def test_a_file_is_run_where_it_is_and_needs_only_the_chat_module(page, site, isolation):
    assert run(
        page,
        """const engine = await Engine.load(await fileAt("/models/endless.gguf", "é 1.gguf"), { isolation });
        const { text } = await engine.chat("hi", { maxTokens: 2 });
        return [text, engine.status.model.kernels, await models.list()]""",
        isolation=isolation,
    ) == ["la di ", "simd128", []]
    assert [path for path, _ in site.requests if path.endswith(".wasm")] == [
        "/lariat/dist/modules/chat.wasm"
    ]


def test_what_a_browser_lacks_is_refused_by_name(page):
    errors = run(
        page,
        """return Promise.all([
            () => Engine.load(new File(["LITERTLM"], "a.litertlm")),
            () => Engine.load("/models/hello.gguf", { device: "gpu" }),
            () => Engine.load("/models/hello.gguf", { rpc: ["127.0.0.1:1"] }),
            () => models.installRuntime("litert_lm"),
        ].map(failure))""",
    )
    assert [error["name"] for error in errors] == ["UnsupportedError"] * 4
    for error, name in zip(errors, ["litert", "gpu", "rpc", "litert"], strict=True):
        assert name in error["message"].lower()


def test_bad_settings_fail_the_next_call(page):
    limits, session, history, roles = run(
        page,
        """const engine = await Engine.load("/models/hello.gguf");
        const chat = engine.session({ system: "Be brief." });
        chat.history = [{ role: "robot", content: "hi" }];
        return [
            await failure(() => Engine.load("/models/hello.gguf", { limits: { patience: 1 } })),
            await failure(() => engine.session({ topP: 2 }).send("hi")),
            await failure(() => chat.send("hi")),
            await chat.send("hi").then(() => chat.history.map(({ role }) => role)),
        ]""",
    )
    assert "patience" in limits["message"]
    assert session["field"] == "top_p"
    assert "role" in history["message"]
    assert roles == ["system", "user", "assistant"]
