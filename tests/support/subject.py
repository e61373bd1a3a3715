"""A tiny SigLIP model with random weights. It knows no subjects, but runs the real code in milliseconds."""

import json

import numpy as np
import pytest

from vitrail.classes import words
from vitrail.subject.actions import publish_model
from vitrail_web.app import create_app

WIDTH, PATCH, GRID, LENGTH, LAYERS, HEADS = 64, 4, 7, 8, 2, 4
WORDS = ["<pad>", "<unk>", "red", "green", "blue", "a", "photo"]


def write_model(folder, seed=0):
    from safetensors.numpy import save_file
    from tokenizers import Tokenizer, models, pre_tokenizers

    random, weights = np.random.default_rng(seed), {}

    def add(name, *shape):
        weights[name] = (random.normal(size=shape) / np.sqrt(np.prod(shape[1:]) or 1)).astype(np.float32)

    def layer(name, *shape):
        add(f"{name}.weight", *shape)
        weights[f"{name}.bias"] = random.normal(0, 0.05, shape[0]).astype(np.float32)

    def norm(name):
        layer(name, WIDTH)
        weights[f"{name}.weight"] = random.uniform(0.5, 1.5, WIDTH).astype(np.float32)

    def mlp(name):
        layer(f"{name}.fc1", 2 * WIDTH, WIDTH)
        layer(f"{name}.fc2", WIDTH, 2 * WIDTH)

    for tower, tokens in (("vision_model", GRID**2), ("text_model", LENGTH)):
        add(f"{tower}.embeddings.position_embedding.weight", tokens, WIDTH)
        for block in (f"{tower}.encoder.layers.{number}" for number in range(LAYERS)):
            norm(f"{block}.layer_norm1")
            norm(f"{block}.layer_norm2")
            mlp(f"{block}.mlp")
            for part in ("q", "k", "v", "out"):
                layer(f"{block}.self_attn.{part}_proj", WIDTH, WIDTH)
    add("text_model.embeddings.token_embedding.weight", len(WORDS), WIDTH)
    norm("text_model.final_layer_norm")
    layer("text_model.head", WIDTH, WIDTH)
    layer("vision_model.embeddings.patch_embedding", WIDTH, 3, PATCH, PATCH)
    norm("vision_model.post_layernorm")
    norm("vision_model.head.layernorm")
    mlp("vision_model.head.mlp")
    layer("vision_model.head.attention.out_proj", WIDTH, WIDTH)
    add("vision_model.head.probe", 1, 1, WIDTH)
    add("vision_model.head.attention.in_proj_weight", 3 * WIDTH, WIDTH)
    weights["vision_model.head.attention.in_proj_bias"] = random.normal(0, 0.05, 3 * WIDTH).astype(np.float32)

    weights |= {"logit_scale": np.float32([4]), "logit_bias": np.float32([-7])}

    folder.mkdir(parents=True, exist_ok=True)
    save_file(weights, folder / "model.safetensors")
    tower = {"num_hidden_layers": LAYERS, "num_attention_heads": HEADS}
    config = {"model_type": "siglip", "text_config": tower, "vision_config": tower}
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "tokenizer_config.json").write_text("{}")
    tokenizer = Tokenizer(models.WordLevel({word: number for number, word in enumerate(WORDS)}, "<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(folder / "tokenizer.json"))
    return folder


@pytest.fixture(scope="session")
def tiny_models(tmp_path_factory):
    """The folders of two different ones."""
    return [str(write_model(tmp_path_factory.mktemp("model"), seed)) for seed in range(2)]


@pytest.fixture
def use_model(index, tmp_path_factory, monkeypatch):
    """Does to `index` what a web server with these settings does as it starts. Returns a test client."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))
    apps = []

    def use(model, **settings):
        index.settings = index.settings.model_copy(
            update={"subject_model": model, "subject_collections": [], "subject_device": "cpu"} | settings
        )
        publish_model(index)
        words.renew(index)
        apps.append(create_app(index.settings))
        return apps[-1].test_client()

    yield use
    for app in apps:
        app.extensions["vitrail"].database.close()
