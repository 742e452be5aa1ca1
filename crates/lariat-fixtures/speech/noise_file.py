"""A GGUF file of seeded noise. Shapes are in ggml's order, the reverse of numpy's."""

from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Shape = tuple[int, ...]


class File:
    def __init__(self, path: Path, arch: str, seed: int) -> None:
        self.path, self.writer = path, gguf.GGUFWriter(path, arch)
        self.rng = np.random.RandomState(seed)  # the legacy stream is frozen across numpy versions

    def keys(self, prefix: str, values: dict[str, Any]) -> None:
        add: dict[type, Any] = {
            bool: self.writer.add_bool,
            int: self.writer.add_uint32,
            float: self.writer.add_float32,
            str: self.writer.add_string,
            list: self.writer.add_array,
        }
        for key, value in values.items():
            add[type(value)](prefix + key, value)

    def noise(self, shape: Shape, std: float) -> Array:
        return np.asarray(self.rng.standard_normal(shape[::-1]) * std, dtype=np.float32)

    def put(self, name: str, array: Array, dtype: Any = np.float32) -> None:
        self.writer.add_tensor(name, np.ascontiguousarray(array, dtype=dtype))

    def fill(self, name: str, n: int, value: float = 1.0) -> None:
        self.put(name, np.full(n, value))

    def weight(
        self, name: str, shape: Shape, fan_in: int | None = None, gain: float = 1.0, bias: int = 0
    ) -> None:
        self.put(
            name + ".weight", self.noise(shape, gain / np.sqrt(fan_in or shape[0])), np.float16
        )
        if bias:
            self.put(name + ".bias", self.noise((bias,), 0.01))

    def conv(self, name: str, k: int, n_in: int, n_out: int, gain: float = 1.0) -> None:
        self.weight(name, (k, n_in, n_out), k * n_in, gain, bias=n_out)

    def close(self) -> None:
        self.writer.write_header_to_file()
        self.writer.write_kv_data_to_file()
        self.writer.write_tensors_to_file()
        self.writer.close()
        print(f"{self.path} {self.path.stat().st_size} bytes")
