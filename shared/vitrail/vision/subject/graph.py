"""Writing an ONNX graph, with linear layers in 8 bits if wanted."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

Array = NDArray[Any]
Value = str | Array
"""The name of a node's output, or a constant."""

# Without VNNI, x86 adds pairs of products in 16 bits. With weights this small, they cannot overflow there.
_LARGEST_WEIGHT = 64
_RUNTIME = "com.microsoft"


class Linear(NamedTuple):
    weight: Array
    """Inputs by outputs."""
    bias: Array

    def then(self, matrix: Array) -> "Linear":
        return Linear(self.weight @ matrix, self.bias @ matrix)


class Graph:
    """Each method adds nodes and returns the name of their result."""

    def __init__(self, *, quantized: bool) -> None:
        self._quantized = quantized
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []

    def op(self, kind: str, *inputs: Value, **attributes: Any) -> str:
        return self.ops(kind, 1, *inputs, **attributes)[0]

    def ops(self, kind: str, count: int, *inputs: Value, **attributes: Any) -> list[str]:
        outputs = [f"{kind}{len(self._nodes)}_{number}" for number in range(count)]
        self._nodes.append(helper.make_node(kind, list(map(self._named, inputs)), outputs, **attributes))
        return outputs

    def reshape(self, value: str, *shape: int) -> str:
        """A 0 keeps the size at its place."""
        return self.op("Reshape", value, np.array(shape))

    def linear(self, value: str, layer: Linear) -> str:
        return self.op("Add", self.op("MatMul", value, layer.weight), layer.bias)

    def bounded_linear(self, value: str, layer: Linear, bound: float) -> str:
        """For inputs that are known to lie within the bound."""
        if not self._quantized:
            return self.linear(value, layer)
        step, zero = np.array(bound / 127), np.array(128, np.uint8)
        return self._integer_product(self.op("QuantizeLinear", value, step, zero), step, zero, layer)

    def scaled_linear(self, value: str, layer: Linear, lowest: float | None = None) -> str:
        """A few tokens have huge values, so each is rounded on its own scale. None is under `lowest`."""
        if not self._quantized:
            return self.linear(value, layer)
        zero = 16 if lowest else 128
        largest = self.op("ReduceMax", value if lowest else self.op("Abs", value), np.array([-1]))
        steps = self.op("Mul", largest, np.array(1 / (255 - zero)))
        steps = self.op("Max", steps, np.array(-lowest / zero if lowest else 1e-12))
        one, point = np.array(1.0), np.array(zero, np.uint8)
        rounded = self.op("QuantizeLinear", self.op("Mul", value, self.op("Reciprocal", steps)), one, point)
        product = self._integer_product(rounded, one, point, Linear(layer.weight, np.zeros_like(layer.bias)))
        return self.op("Add", self.op("Mul", product, steps), layer.bias)

    def save(self, path: Path, result: str, shape: list[int], dimensions: int) -> None:
        """The input is `input`, a batch of this shape. The weights go to a file of their own."""
        given = helper.make_tensor_value_info("input", TensorProto.FLOAT, ["batch", *shape])
        taken = helper.make_tensor_value_info(result, TensorProto.FLOAT, ["batch", dimensions])
        graph = helper.make_graph(self._nodes, path.stem, [given], [taken], self._constants)
        versions = [helper.make_opsetid("", 20), helper.make_opsetid(_RUNTIME, 1)]
        model = helper.make_model(graph, opset_imports=versions, ir_version=9)
        onnx.save_model(model, path, save_as_external_data=True, location=f"{path.stem}.weights")

    def _integer_product(self, rounded: str, step: Array, zero: Array, layer: Linear) -> str:
        steps = np.maximum(np.abs(layer.weight).max(axis=0), 1e-12) / _LARGEST_WEIGHT
        weight = np.rint(layer.weight / steps).astype(np.int8)
        inputs = (rounded, weight, step, steps, zero, "", layer.bias)
        return self.op("MatMulIntegerToFloat", *inputs, domain=_RUNTIME)

    def _named(self, value: Value) -> str:
        if isinstance(value, str):
            return value
        name = f"constant{len(self._constants)}"
        value = value.astype(np.float32) if value.dtype.kind == "f" else value
        self._constants.append(numpy_helper.from_array(value, name))
        return name
