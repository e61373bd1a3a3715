"""Fit the vocabulary of local features: python -m fitting.vocabulary CALTECH101_FOLDER

The projection keeps the directions in which descriptors differ most, relative to how far photographing a
picture moves one. The words are k-means centers of the result. A refit needs a new `FEATURE_VERSION`.
"""

import argparse
from pathlib import Path

import cv2
import faiss
import numpy as np
from bench.appearances import photographed

from vitrail.vision.copies.signature import to_gray
from vitrail.vision.decode import decode, decode_thumbnail, encode_thumbnail
from vitrail.vision.objects.alignment import moved
from vitrail.vision.objects.descriptors import describe_keypoints
from vitrail.vision.objects.features import ASKED, BITS, STORED, VOCABULARY_FILE, WORDS, project

RIDGE = 0.05


def differences(rgb, frames, descriptors, random):
    """How the descriptors change, for the keypoints that are found again in a photo of the picture."""
    photo, homography = photographed(rgb, rgb[::-1], random, random.uniform(0.1, 0.7), (360, 270))
    seen, described = describe_keypoints(to_gray(photo), ASKED._replace(most=500), rivals=True)
    if not (len(seen) and len(frames)):
        return descriptors[:0]
    places = moved(frames[:, :2], homography)
    across, down = (moved(frames[:, :2] + step, homography) - places for step in np.eye(2))
    slopes = np.stack([across, down], axis=1)
    scales = frames[:, 2] * np.sqrt(np.abs(np.linalg.det(slopes)))
    rising = np.linalg.solve(slopes, np.stack([np.cos(frames[:, 3]), np.sin(frames[:, 3])], 1)[..., None])
    misses = (
        (np.linalg.norm(places[:, None] - seen[:, :2], axis=2) / scales[:, None]) ** 2
        + (np.log(scales[:, None] / seen[:, 2]) / 0.35) ** 2
        + (1 - np.cos(np.arctan2(rising[:, 1], rising[:, 0]) - seen[:, 3])) / 0.1
    )
    return (descriptors - described[misses.argmin(axis=1)])[misses.min(axis=1) < 1.5]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    cv2.setRNGSeed(0)
    random, every, changes = np.random.default_rng(0), [], []
    for number, path in enumerate(sorted(parser.parse_args().folder.glob("*/*.jpg"))):
        rgb = decode(path).rgb
        frames, descriptors = describe_keypoints(to_gray(decode_thumbnail(encode_thumbnail(rgb))), STORED)
        every.append(descriptors)
        if number % 4 == 0:
            changes.append(differences(rgb, frames, descriptors, random))
    every, changes = np.concatenate(every), np.concatenate(changes)
    within = np.cov(changes.T)
    within += RIDGE * np.trace(within) / len(within) * np.eye(len(within))
    whiten = np.linalg.inv(np.linalg.cholesky(within)).T
    kept = np.linalg.eigh(whiten.T @ np.cov(every[::4].T) @ whiten)[1][:, -BITS:]
    # A random rotation gives each bit an equal share of the variance.
    projection = (whiten @ kept @ np.linalg.qr(random.normal(size=(BITS, BITS)))[0]).astype(np.float32)
    mean = every.mean(axis=0)
    vectors = project(every, mean, projection)
    clustering = faiss.Kmeans(BITS, WORDS, niter=6, seed=0)
    clustering.train(vectors)
    words, nearest = clustering.centroids, clustering.assign(vectors)[1]
    offsets = np.abs(vectors - words[nearest]).mean(axis=1)
    spreads = (np.bincount(nearest, offsets, WORDS) + 5 * offsets.mean()) / (
        np.bincount(nearest, None, WORDS) + 5
    )
    arrays = {"mean": mean, "projection": projection, "words": words, "spreads": spreads}
    np.savez_compressed(VOCABULARY_FILE, **{name: one.astype(np.float16) for name, one in arrays.items()})
    print(f"{len(every):,} descriptors, {len(changes):,} found again")


if __name__ == "__main__":
    main()
