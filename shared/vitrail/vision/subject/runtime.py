"""ONNX Runtime sessions, on one core or on an accelerator."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from vitrail.vision.subject.graph import Array

# Otherwise the runtime reports its use to its maker. It reads this as it loads.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

onnxruntime.disable_telemetry_events()

CPU = "CPUExecutionProvider"
_ACCELERATORS: dict[str, dict[str, Any]] = {
    "CUDAExecutionProvider": {},
    "MIGraphXExecutionProvider": {},
    "CoreMLExecutionProvider": {"ModelFormat": "MLProgram", "MLComputeUnits": "CPUAndGPU"},
}


def accelerator() -> str | None:
    """The first that the installed runtime was built for. The machine may still lack it."""
    return next((name for name in _ACCELERATORS if name in onnxruntime.get_available_providers()), None)


class Session:
    """On the CPU it starts no thread. So it survives a fork, and the children share its weights."""

    def __init__(self, path: Path, provider: str = CPU, batch: int = 1) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 3
        options.add_free_dimension_override_by_name("batch", batch)
        if provider == "CUDAExecutionProvider":
            onnxruntime.preload_dlls()
        self._session = onnxruntime.InferenceSession(
            path, options, providers=[(provider, _ACCELERATORS.get(provider, {}))]
        )
        self.provider: str = self._session.get_providers()[0]
        self.batch = batch
        self.input_shape: list[int] = self._session.get_inputs()[0].shape[1:]
        self.dimensions: int = self._session.get_outputs()[0].shape[1]

    def run(self, inputs: Array) -> Array:
        """Accelerators compile for one size of batch, so the last batch is filled up with repeats."""
        batches = [inputs[start : start + self.batch] for start in range(0, len(inputs), self.batch)]
        batches[-1] = np.resize(batches[-1], (self.batch, *self.input_shape))
        return np.concatenate([self._session.run(None, {"input": one})[0] for one in batches])[: len(inputs)]
