"""Streams a reply through ctypes.

python3 chat.py PREFIX/lib/liblariat_c.so "Why is the sky blue?"
"""

import sys

from lariat import Engine, Library

MODEL = "hf://HuggingFaceTB/SmolLM2-135M-Instruct"


def main(library_path: str, question: str) -> None:
    with Engine(Library(library_path)) as engine:
        engine.run("set_model", model={"source": MODEL})
        messages = [{"role": "user", "content": question}]
        options = {"max_tokens": 200, "sampling": {"temperature": 0}}
        with engine.start("chat", messages=messages, options=options) as reply:
            for name, value in reply:
                if name == "text":
                    print(value, end="", flush=True)
                elif name == "done":
                    print(f"\n{value['usage']['completion_tokens']} tokens")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
