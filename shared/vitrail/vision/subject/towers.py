"""SigLIP's image and text towers as ONNX graphs (Zhai and others, 2023).

They differ from the original in ways that save time:

- The image is cut into fewer patches, and the position embeddings are interpolated to fit.
- The stream between the blocks is rotated, as in QuaRot (Ashkboos and others, 2024). The result is the same,
  but no channel stands out any more, so 8 bits on a fixed scale hold the normalized stream. That needs no
  calibration images.
"""

import math
from pathlib import Path

import cv2
import numpy as np

from vitrail.vision.subject.checkpoint import Checkpoint, TowerConfig
from vitrail.vision.subject.graph import Array, Graph, Linear

GRID_SHARE = 6 / 7
"""Of the patches along a side that the model was trained with."""

_NORMAL_BOUND = 4.0  # In standard deviations.
_LOWEST_GELU = -0.17


def write_image_tower(checkpoint: Checkpoint, path: Path, *, quantized: bool) -> None:
    """Its input is RGB from -1 to 1, with the channels last."""
    tower = _Tower(checkpoint, "vision_model", checkpoint.config.vision_config, quantized)
    graph = tower.graph
    kernel, positions = (
        tower["embeddings.patch_embedding.weight"],
        tower["embeddings.position_embedding.weight"],
    )
    patch, trained = kernel.shape[-1], math.isqrt(len(positions))
    grid = round(trained * GRID_SHARE)
    planes = positions.T.reshape(-1, trained, trained)
    positions = np.array(
        [cv2.resize(one, (grid, grid), interpolation=cv2.INTER_CUBIC).ravel() for one in planes]
    ).T

    patches = graph.op(
        "Transpose", graph.reshape("input", 0, grid, patch, grid, patch * 3), perm=[0, 1, 3, 2, 4]
    )
    embedding = Linear(
        kernel.transpose(2, 3, 1, 0).reshape(-1, tower.width),
        tower["embeddings.patch_embedding.bias"] + positions,
    )
    stream = graph.linear(graph.reshape(patches, 0, grid**2, -1), embedding.then(tower.rotation))
    for number in range(tower.config.num_hidden_layers):
        stream = tower.block(stream, f"encoder.layers.{number}")
    graph.save(path, tower.pool(stream), [grid * patch, grid * patch, 3], tower.width)


def write_text_tower(checkpoint: Checkpoint, path: Path, *, quantized: bool) -> None:
    """Its input is the vectors of a text's tokens, padded to the model's length."""
    tower = _Tower(checkpoint, "text_model", checkpoint.config.text_config, quantized)
    graph, positions = tower.graph, tower["embeddings.position_embedding.weight"]
    stream = graph.linear("input", Linear(tower.rotation, positions @ tower.rotation))
    for number in range(count := tower.config.num_hidden_layers):
        stream = tower.block(stream, f"encoder.layers.{number}", last_token=number == count - 1)
    head = tower.after_norm("final_layer_norm", tower.layer("head"))
    key = graph.linear(graph.reshape(tower.normalize(stream), 0, -1), head)
    graph.save(path, key, list(positions.shape), len(head.bias))


class _Tower:
    def __init__(self, checkpoint: Checkpoint, name: str, config: TowerConfig, quantized: bool) -> None:
        self._checkpoint, self._name, self.config = checkpoint, name, config
        self.graph = Graph(quantized=quantized)
        self.width = self["embeddings.position_embedding.weight"].shape[1]
        self.rotation = _rotation(self.width)
        self._heads = config.num_attention_heads
        self._head_width = self.width // self._heads

    def __getitem__(self, name: str) -> Array:
        return self._checkpoint[f"{self._name}.{name}"]

    def layer(self, name: str) -> Linear:
        return Linear(self[f"{name}.weight"].T, self[f"{name}.bias"])

    def after_norm(self, norm: str, layer: Linear, *, rotated: bool = True) -> Linear:
        """The layer with the norm's scale and shift folded in, and the rotation undone."""
        weight = self[f"{norm}.weight"][:, None] * layer.weight
        bias = layer.bias + self[f"{norm}.bias"] @ layer.weight
        return Linear(self.rotation.T @ weight if rotated else weight, bias)

    def normalize(self, stream: str) -> str:
        return self.graph.op(
            "LayerNormalization", stream, np.ones(self.width), epsilon=self.config.layer_norm_eps
        )

    def block(self, stream: str, name: str, *, last_token: bool = False) -> str:
        """With `last_token`, only that token's result is computed."""
        graph, normal = self.graph, self.normalize(stream)
        asking = normal
        if last_token:
            stream, asking = (graph.op("Gather", one, np.array([-1]), axis=1) for one in (stream, normal))

        def heads(source: str, part: str, order: list[int], scale: float = 1) -> str:
            weight, bias = self.after_norm(f"{name}.layer_norm1", self.layer(f"{name}.self_attn.{part}_proj"))
            projected = graph.bounded_linear(source, Linear(weight * scale, bias * scale), _NORMAL_BOUND)
            return graph.op("Transpose", graph.reshape(projected, 0, 0, self._heads, -1), perm=order)

        queries = heads(asking, "q", [0, 2, 1, 3], self._head_width**-0.5)
        attention = graph.op("Softmax", graph.op("MatMul", queries, heads(normal, "k", [0, 2, 3, 1])))
        mixed = graph.op("MatMul", attention, heads(normal, "v", [0, 2, 1, 3]))
        mixed = graph.reshape(graph.op("Transpose", mixed, perm=[0, 2, 1, 3]), 0, 0, -1)
        out = self.layer(f"{name}.self_attn.out_proj").then(self.rotation)
        stream = graph.op("Add", stream, graph.scaled_linear(mixed, out))

        widen = self.after_norm(f"{name}.layer_norm2", self.layer(f"{name}.mlp.fc1"))
        hidden = graph.op(
            "Gelu", graph.bounded_linear(self.normalize(stream), widen, _NORMAL_BOUND), approximate="tanh"
        )
        narrow = self.layer(f"{name}.mlp.fc2").then(self.rotation)
        return graph.op("Add", stream, graph.scaled_linear(hidden, narrow, _LOWEST_GELU))

    def pool(self, stream: str) -> str:
        """One learned query attends to all patches. Being constant, it folds into the keys' weights."""
        graph, heads = self.graph, self._heads
        weights, biases = (np.split(self[f"head.attention.in_proj_{part}"], 3) for part in ("weight", "bias"))
        query = (weights[0] @ self["head.probe"].ravel() + biases[0]) * self._head_width**-0.5
        keys, values = (self.after_norm("post_layernorm", Linear(weights[n].T, biases[n])) for n in (1, 2))
        normal = self.normalize(stream)
        scores = graph.op("MatMul", normal, (keys.weight * query).reshape(self.width, heads, -1).sum(axis=2))
        pooled = graph.op(
            "MatMul", graph.op("Softmax", graph.op("Transpose", scores, perm=[0, 2, 1])), normal
        )
        by_head = values.weight.reshape(self.width, heads, -1).transpose(1, 0, 2)
        mixed = graph.reshape(graph.op("MatMul", graph.reshape(pooled, 0, heads, 1, -1), by_head), 0, -1)
        key = graph.linear(graph.op("Add", mixed, values.bias), self.layer("head.attention.out_proj"))
        widen = self.after_norm("head.layernorm", self.layer("head.mlp.fc1"), rotated=False)
        hidden = graph.op("Gelu", graph.linear(self.normalize(key), widen), approximate="tanh")
        return graph.op("Add", key, graph.linear(hidden, self.layer("head.mlp.fc2")))


def _rotation(width: int) -> Array:
    """A random rotation about the axis (1, ..., 1). Layer norms ignore it, as it keeps means."""
    random = np.random.default_rng(0)
    bases = [np.linalg.qr(np.c_[np.ones(width), random.normal(size=(width, width - 1))]).Q for _ in range(2)]
    return np.asarray(bases[0] @ bases[1].T, np.float32)
