import json
from pathlib import Path

import numpy as np
import pytest
from tests.support.shelf import collage
from tests.support.subject import HEADS, LAYERS, write_model

from vitrail.errors import InputError
from vitrail.subject import model_files
from vitrail.vision.subject import encoder, runtime, towers
from vitrail.vision.subject.likeness import unit


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def prepare(folder):
    return model_files.prepare(str(folder), print, accelerated=False)


def text_encoder(folder):
    files = prepare(folder)
    return encoder.TextEncoder(files.graphs, files.checkpoint)


def plain_text_key(weights, ids):
    """The text tower as the paper describes it, with nothing folded, rotated or rounded."""

    def linear(x, name):
        return x @ weights[f"text_model.{name}.weight"].T + weights[f"text_model.{name}.bias"]

    def norm(x, name):
        normal = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-6)
        return normal * weights[f"text_model.{name}.weight"] + weights[f"text_model.{name}.bias"]

    x = weights.token_vectors(ids) + weights["text_model.embeddings.position_embedding.weight"]
    for block in (f"encoder.layers.{number}" for number in range(LAYERS)):
        normal = norm(x, f"{block}.layer_norm1")
        q, k, v = (
            np.array(np.hsplit(linear(normal, f"{block}.self_attn.{part}_proj"), HEADS)) for part in "qkv"
        )
        attention = np.exp(q @ k.mT / np.sqrt(q.shape[-1]))
        x = x + linear(
            np.hstack(attention / attention.sum(-1, keepdims=True) @ v), f"{block}.self_attn.out_proj"
        )
        h = linear(norm(x, f"{block}.layer_norm2"), f"{block}.mlp.fc1")
        x = x + linear(h / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (h + 0.044715 * h**3))), f"{block}.mlp.fc2")
    return unit(linear(norm(x, "final_layer_norm")[-1], "head"))


def test_the_graph_computes_what_the_plain_model_does(tiny_models, tmp_path):
    files, ids = prepare(tiny_models[0]), [5, 2, 6, 0, 0, 0, 0, 0]
    expected = plain_text_key(files.checkpoint, ids)
    towers.write_text_tower(files.checkpoint, tmp_path / "exact.onnx", quantized=False)
    exact = runtime.Session(tmp_path / "exact.onnx").run(files.checkpoint.token_vectors(ids)[None])[0]
    assert unit(exact) == pytest.approx(expected, abs=1e-4)
    assert text_encoder(tiny_models[0]).key("A red  photo") @ expected > 0.995


def test_no_weight_can_overflow_on_a_processor_without_vnni(tiny_models):
    import onnx

    graph = onnx.load(prepare(tiny_models[0]).graphs / encoder.IMAGE_TOWER).graph
    weights = [one for one in map(onnx.numpy_helper.to_array, graph.initializer) if one.dtype == np.int8]
    assert 2 * 255 * max(int(np.abs(one).max()) for one in weights) < 2**15


def test_the_graph_for_accelerators_gives_the_same_keys_in_batches(tiny_models):
    files = prepare(tiny_models[0])
    images, pixels = encoder.ImageEncoder(files.graphs), [np.array(collage(n, (40, 30))) for n in range(35)]
    expected = images.keys(pixels)
    images.accelerate(runtime.CPU)  # Its graph is missing, as a device may be.
    assert images.session.batch == 1
    towers.write_image_tower(files.checkpoint, files.graphs / encoder.EXACT_IMAGE_TOWER, quantized=False)
    images.accelerate(runtime.CPU)
    assert images.session.batch > 1
    assert (images.keys(pixels) * expected).sum(axis=1).min() > 0.995


def test_a_model_is_known_by_its_weights_and_not_by_its_place(tiny_models, tmp_path):
    fingerprints = [prepare(folder).fingerprint for folder in tiny_models]
    assert prepare(write_model(tmp_path / "model", 0)).fingerprint == fingerprints[0]
    assert prepare(write_model(tmp_path / "model", 1)).fingerprint == fingerprints[1] != fingerprints[0]


@pytest.mark.parametrize(
    ("file", "damage", "cause"),
    [
        ("tokenizer.json", Path.unlink, "tokenizer.json is missing"),
        ("tokenizer.json", lambda path: path.write_text("{"), "tokenizer.json is damaged"),
        ("model.safetensors", lambda path: path.write_bytes(path.read_bytes()[:9000]), "is damaged"),
        ("config.json", lambda path: path.write_text(json.dumps({"model_type": "bert"})), "model_type"),
        ("config.json", lambda path: path.write_text(json.dumps({"model_type": "siglip"})), "cannot be used"),
    ],
)
def test_a_folder_that_cannot_be_used_says_why(tmp_path, file, damage, cause):
    damage(write_model(tmp_path / "model") / file)
    with pytest.raises(InputError, match=cause):
        text_encoder(tmp_path / "model")


def test_a_missing_folder_is_not_looked_for_on_the_hub(tmp_path):
    with pytest.raises(InputError, match="no folder"):
        prepare(tmp_path / "nothing")
