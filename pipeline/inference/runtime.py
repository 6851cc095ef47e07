"""Runs an ONNX network with OpenVINO."""

import sys
import threading
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

# Importing OpenVINO imports its converter, which reports usage unless its telemetry package is missing.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]


def has_bf16() -> bool:
    import openvino

    return "BF16" in openvino.Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")


class Network:
    def __init__(self, file: Path, precision: str = "f32", many: bool = False) -> None:
        """With `many`, threads run a frame each side by side; without, all cores work on one frame."""
        self._file, self._precision, self._many = file.resolve(), precision, many
        self._lock, self._thread = threading.Lock(), threading.local()

    def __call__(self, image: np.ndarray) -> dict[str, np.ndarray]:
        """From (H, W, 3) uint8 RGB to each output by name, without its batch axis."""
        if hasattr(self._thread, "request"):
            outputs = self._thread.request.infer([image[None]])
        else:
            with self._lock:  # OpenVINO's bindings deadlock when two threads make their first call at once
                self._thread.request = self._compiled.create_infer_request()
                outputs = self._thread.request.infer([image[None]])
        return {name: values[0] for port, values in outputs.items() for name in port.get_names()}

    def __reduce__(self) -> tuple[Any, ...]:
        """A cluster's worker opens the file itself, once."""
        return _opened, (self._file, self._precision, self._file.stat().st_mtime_ns)

    @cached_property
    def _compiled(self) -> Any:
        import openvino

        core = openvino.Core()
        model = core.read_model(self._file.read_bytes())  # from bytes: OpenVINO cannot open every path on Windows
        settings = {
            "INFERENCE_PRECISION_HINT": self._precision if has_bf16() else "f32",
            "PERFORMANCE_HINT": "THROUGHPUT" if self._many else "LATENCY",
        }
        return core.compile_model(model, "CPU", settings)


@lru_cache(maxsize=2)
def _opened(file: Path, precision: str, _changed_at: int) -> Network:
    return Network(file, precision, many=True)
