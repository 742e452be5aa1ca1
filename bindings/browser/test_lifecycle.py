"""Whatever becomes of a Worker, each request ends with a typed error and the next one works."""

from servers import DIST, serving
from tabs import run, visit

MODULE = "/lariat/dist/modules/chat"


def test_a_page_without_isolation_is_told_the_two_headers(context, hub):
    with serving({}, DIST) as site:
        error = run(visit(context, site, hub), 'return failure(() => Engine.load("a.gguf"))')
    assert error["name"] == "UnsupportedError"
    assert "Cross-Origin-Opener-Policy: same-origin" in error["message"]
    assert "Cross-Origin-Embedder-Policy: require-corp" in error["message"]


def test_a_module_or_a_script_that_is_missing_fails_and_is_tried_again(page, site):
    load = 'Engine.load("/models/hello.gguf")'
    for path in [f"{MODULE}.wasm", "/lariat/dist/worker/main.js", f"{MODULE}.js"]:
        site.replaced = {path: None}
        error = run(page, f"return failure(() => {load})")
        assert error["name"] == "WorkerLostError", path
    site.replaced = {}
    assert run(page, f"return (await {load}).status.health") == "ready"


def test_engines_and_sessions_outlive_the_supervisor(page):
    lost, health, roles, closed = run(
        page,
        """const engine = await Engine.load("/models/endless.gguf");
        const closed = await Engine.load("/models/hello.gguf");
        await closed.close();
        const chat = engine.session({ system: "Be brief.", maxTokens: 2 });
        await chat.send("hi");
        const pieces = engine.chat("hi").text();
        await pieces.next();
        workers.get("lariat-supervisor").terminate();
        const [lost, { health }] = [await failure(() => all(pieces)), engine.status];
        await chat.send("again");
        const roles = chat.history.map(({ role }) => role[0]).join("");
        return [lost.name, health, roles, (await failure(() => closed.chat("hi"))).name]""",
    )
    assert (lost, health, roles, closed) == ("WorkerLostError", "stopped", "suaua", "ClosedError")


def test_a_trap_fails_the_request_and_the_next_gets_a_new_worker(page, site, tmp_path):
    # This copy of the script runs an `unreachable` instruction on the thread that sends a token.
    trap = """
        const trapping = Uint8Array.fromHex("0061736d01000000010401600000030201000801000a05010300000b");
        if (globalThis.name === "em-pthread") {
          const post = postMessage;
          globalThis.postMessage = (message, ...rest) => {
            const sent = message.handler === "send" && new TextDecoder().decode(message.args[1]);
            if (/logprob[^s]/.test(sent)) new WebAssembly.Instance(new WebAssembly.Module(trapping));
            post(message, ...rest);
          };
        }"""
    script = tmp_path / "chat.js"
    script.write_text(trap + (DIST / f".{MODULE}.js").read_text())
    site.replaced = {f"{MODULE}.js": script}
    error, text, is_new = run(
        page,
        """const engine = await Engine.load("/models/endless.gguf");
        const first = engine.status.workerPid;
        const error = await failure(() => engine.chat("hi", { logprobs: 1 }));
        const { text } = await engine.chat("hi", { maxTokens: 2 });
        return [error, text, engine.status.workerPid !== first]""",
    )
    assert (error["name"], text, is_new) == ("WorkerLostError", "la di ", True)
    assert "unreachable" in error["reason"]


def test_a_model_that_outgrows_the_address_space_is_refused_or_fails_alone(
    context, shared_site, hub
):
    refused, failed, text = run(
        visit(context, shared_site, hub),
        """const load = (options) => Engine.load("hf://HuggingFaceTB/SmolLM2-135M-Instruct", options);
        return [
            await failure(() => load({ context: 250_000 })),
            await failure(() => load({ context: 250_000, overcommit: true })),
            // Its cache reaches above 2 GiB, where a pointer is a negative number to JavaScript.
            (await (await load({ context: 120_000 })).chat("What is the capital of France?", { temperature: 0 })).text,
        ]""",
    )
    assert (refused["name"], refused["total"]) == ("OutOfMemoryError", 1 << 32)
    assert refused["needed"] > 1 << 32
    assert failed["name"] in ("ModelError", "WorkerLostError")
    assert "Paris" in text
