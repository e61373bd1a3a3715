"""Training of the key's one non-linear layer, in plain numpy: a contrastive loss and Adam."""

import numpy as np

STEPS = 2000
PAIRS = 85  # of each kind, in a batch
TEMPERATURE = 0.08
RATE = 2e-3
DECAY = 0.05
DROPOUT = 0.3
NOISE = 0.2
ANCHORING = 0.3


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def two_of(counts, random):
    first = random.integers(counts, size=PAIRS)
    return first, (first + random.integers(1, counts, size=PAIRS)) % counts


def batch(classes, photos, surfaces, whole, random):
    """Pairs from one class, from one photo and from one material: their vectors and labels."""
    starts, counts = np.unique(classes, return_index=True, return_counts=True)[1:]
    drawn = random.integers(len(starts), size=PAIRS)
    alone = random.choice(len(photos), PAIRS, replace=False)
    materials = random.choice(len(surfaces), PAIRS, replace=False)
    rows = np.concatenate([*(starts[drawn] + np.array(two_of(counts[drawn], random))), alone, alone])
    # Most views that stand for a class show the whole photo.
    reach = random.choice([whole, photos.shape[1]], 2 * PAIRS)
    columns = np.concatenate([random.integers(reach), *two_of(photos.shape[1], random)])
    samples = surfaces[np.tile(materials, 2), np.concatenate(two_of(surfaces.shape[1], random))]
    labels = np.concatenate(
        [np.tile(kind * 3 + number, 2) for number, kind in enumerate((drawn, alone, materials))]
    )
    return np.concatenate([photos[rows, columns], samples]), labels


def gradients(layers, vectors, labels, random):
    anchors = unit(vectors[: 4 * PAIRS, : layers["direct"].shape[1]])
    vectors = vectors + NOISE * random.standard_normal(vectors.shape, np.float32)
    hidden = vectors @ layers["hidden"] + layers["bias"]
    gates = ((hidden > 0) & (random.random(hidden.shape, np.float32) > DROPOUT)) / np.float32(1 - DROPOUT)
    hidden *= gates
    outputs = vectors @ layers["direct"] + hidden @ layers["correction"]
    keys = unit(outputs)

    likely, wanted = np.exp(keys @ keys.T / TEMPERATURE), (labels[:, None] == labels).astype(np.float32)
    for shares in (likely, wanted):
        np.fill_diagonal(shares, 0)
        shares /= shares.sum(axis=1, keepdims=True)
    by_key = (likely - wanted + (likely - wanted).T) @ keys
    by_key[: len(anchors)] -= ANCHORING * anchors
    by_output = by_key - keys * (by_key * keys).sum(axis=1, keepdims=True)
    by_output /= np.linalg.norm(outputs, axis=1, keepdims=True)
    by_hidden = by_output @ layers["correction"].T * gates
    return {
        "direct": vectors.T @ by_output,
        "hidden": vectors.T @ by_hidden,
        "bias": by_hidden.sum(axis=0),
        "correction": hidden.T @ by_output,
    }


def train_correction(classes, photos, surfaces, whole, hidden, outputs):
    """Train layers that bring related views together, and keep a photo near its first `outputs` inputs.

    `photos` is photo × view × input, sorted by class, and its first `whole` views show the whole photo.
    `surfaces` is material × sample × input.
    """
    random = np.random.default_rng(0)
    inputs = photos.shape[-1]
    layers = {
        "direct": np.eye(inputs, outputs, dtype=np.float32),
        "hidden": random.standard_normal((inputs, hidden), np.float32) / inputs**0.5,
        "bias": np.zeros(hidden, np.float32),
        "correction": random.standard_normal((hidden, outputs), np.float32) / 100,
    }
    momentum, energy = ({name: np.zeros_like(layer) for name, layer in layers.items()} for _ in range(2))
    for step in range(1, STEPS + 1):
        rate = RATE * min(step / 20, 1) * (1 - step / STEPS)
        drawn = batch(classes, photos, surfaces, whole, random)
        for name, gradient in gradients(layers, *drawn, random).items():
            momentum[name] += 0.1 * (gradient - momentum[name])
            energy[name] += 0.01 * (gradient**2 - energy[name])
            stride = momentum[name] / (np.sqrt(energy[name] / (1 - 0.99**step)) + 1e-8)
            layers[name] -= rate * (stride + DECAY * layers[name])
    return layers
