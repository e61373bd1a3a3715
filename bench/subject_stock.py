"""The stock `transformers` pipeline, which `bench.subject` compares with. It needs torch and transformers."""

import time

import numpy as np
from PIL import Image

BATCH = 8


class Stock:
    """Float32 on one thread, from the original files, as the model's card shows it."""

    def __init__(self, folder):
        import torch
        from transformers import AutoModel, AutoProcessor

        torch.set_num_threads(1)
        torch.set_grad_enabled(False)
        self._model = AutoModel.from_pretrained(folder).eval()
        self._processor = AutoProcessor.from_pretrained(folder)

    def images(self, paths):
        def embed(some):
            inputs = self._processor(
                images=[Image.open(path).convert("RGB") for path in some], return_tensors="pt"
            )
            return self._model.get_image_features(**inputs)

        return _in_batches(embed, paths)

    def texts(self, texts):
        def embed(some):
            inputs = self._processor(text=some, padding="max_length", max_length=64, return_tensors="pt")
            return self._model.get_text_features(**inputs)

        return _in_batches(embed, texts)


def _in_batches(embed, things):
    """Unit keys, and the CPU seconds for each."""
    began = time.process_time()
    keys = np.concatenate(
        [embed(things[start : start + BATCH]).pooler_output.numpy() for start in range(0, len(things), BATCH)]
    )
    return keys / np.linalg.norm(keys, axis=1, keepdims=True), (time.process_time() - began) / len(things)
