"""Exports a Hugging Face checkpoint as OUTPUT/model.litertlm. See README.md."""

import argparse
import importlib
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

STAND_INS = ("tensorflow", "tensorflow.lite", "tensorflow.lite.python")


def import_exporter() -> ModuleType:
    """litert-torch 0.10.0 imports tensorflow, undeclared, for one schema that LiteRT also has."""
    # These go first, since they would take a stand-in for the real tensorflow.
    for name in ("transformers", "torch", "litert_torch"):
        importlib.import_module(name)
    schema = importlib.import_module("ai_edge_litert.schema_py_generated")
    for name in STAND_INS:
        sys.modules[name] = ModuleType(name)
        sys.modules[name].__spec__ = ModuleSpec(name, None)
    vars(sys.modules[STAND_INS[-1]])["schema_py_generated"] = schema
    exporter = importlib.import_module("litert_torch.generative.export_hf.export")
    for name in STAND_INS:
        del sys.modules[name]
    return exporter


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint")
    parser.add_argument("output")
    parser.add_argument("context", type=int)
    parser.add_argument("prefill", type=int, help="tokens in one pass of the prefill")
    parser.add_argument("options", nargs="*", metavar="option=value")
    arguments = parser.parse_args()
    import_exporter().export(
        arguments.checkpoint,
        arguments.output,
        cache_length=arguments.context,
        prefill_lengths=[arguments.prefill],
        **dict(option.split("=", 1) for option in arguments.options),
    )


if __name__ == "__main__":
    main()
