"""A SigLIP model's folder, as Hugging Face's `transformers` saves it."""

import json
from pathlib import Path
from typing import Any, Literal

import ml_dtypes  # noqa: F401 - it teaches numpy the bfloat16 that some weights come in
import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError, safe_open

from vitrail.errors import InputError
from vitrail.wording import first_problem

FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")
TOKENS = "text_model.embeddings.token_embedding.weight"


class TowerConfig(BaseModel):
    num_hidden_layers: int = 12
    num_attention_heads: int = 12
    layer_norm_eps: float = 1e-6
    hidden_act: Literal["gelu_pytorch_tanh"] = "gelu_pytorch_tanh"


class Config(BaseModel):
    model_type: Literal["siglip"]
    text_config: TowerConfig = TowerConfig()
    vision_config: TowerConfig = TowerConfig()


def bad_model(folder: Path, reason: str) -> InputError:
    return InputError(
        "bad_model",
        f"The model in {folder} cannot be used: {reason}. VITRAIL_SUBJECT_MODEL takes SigLIP and SigLIP 2 "
        f"models of a fixed resolution, with the files {', '.join(FILES)}.",
    )


def read_config(folder: Path) -> Config:
    try:
        return Config.model_validate_json((folder / "config.json").read_bytes())
    except ValidationError as error:
        place, reason = first_problem(error)
        raise bad_model(folder, f"in config.json, {'.'.join(place) or 'the content'}: {reason}") from None


class Checkpoint:
    """The weights stay on disk until they are asked for."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        if missing := [name for name in FILES if not (folder / name).is_file()]:
            raise bad_model(folder, f"{missing[0]} is missing")
        self.config = read_config(folder)
        try:
            self._file: Any = safe_open(folder / "model.safetensors", "numpy")
        except SafetensorError:
            raise bad_model(folder, "model.safetensors is damaged") from None

    def __getitem__(self, name: str) -> NDArray[np.float32]:
        try:
            return np.asarray(self._file.get_tensor(name), np.float32)
        except SafetensorError:
            raise bad_model(self.folder, f"it has no {name}") from None

    def token_vectors(self, ids: list[int]) -> NDArray[np.float32]:
        """The table is half of the model, and only these rows of it are read."""
        table = self._file.get_slice(TOKENS)
        rows = {token: table[token : token + 1][0] for token in set(ids)}
        return np.array([rows[token] for token in ids], np.float32)

    @property
    def pad_token(self) -> str:
        token = json.loads((self.folder / "tokenizer_config.json").read_bytes()).get("pad_token", "<pad>")
        return str(token["content"] if isinstance(token, dict) else token)
