"""Classes on a folder of class folders: python -m bench.classes FOLDER [--server URL]

With a server, also search precision and time with and without the class filter. The folder is then added to
that server as the collection `bench-classes`, which is deleted afterwards.
"""

import argparse
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

import vitrail
from vitrail.classes.classifier import FOLDS, Classifier
from vitrail.client.connection import Connection

COLLECTION = "bench-classes"
ROUNDS = 20


def shuffled_turns(classes, seed):
    """Each image's turn within its class."""
    turns, random = np.empty(len(classes), int), np.random.default_rng(seed)
    for name in np.unique(classes):
        turns[classes == name] = random.permutation((classes == name).sum())
    return turns


def held_out(keys, classes, taught):
    """For each image that is no example, whether it came out right, and with what confidence."""
    labels, confidence = Classifier.fit(keys[taught], classes[taught]).predict(keys[~taught])
    return np.column_stack([labels == classes[~taught], confidence])


def report_accuracy(paths):
    keys = np.array([vitrail.describe(path).key for path in paths])
    classes = np.array([path.parent.name for path in paths])
    trials = {"5-fold validation": lambda turns: [turns % FOLDS != fold for fold in range(FOLDS)]}
    trials |= {f"{count} a class": lambda turns, count=count: [turns < count] for count in (20, 5, 1)}
    print("| examples | accuracy | spread | mean confidence |\n|---|---|---|---|")
    for name, splits in trials.items():
        rounds = [
            np.concatenate(
                [held_out(keys, classes, taught) for taught in splits(shuffled_turns(classes, seed))]
            )
            for seed in range(ROUNDS)
        ]
        accuracy, confidence = np.array([outcomes.mean(axis=0) for outcomes in rounds]).T
        print(f"| {name} | {accuracy.mean():.1%} | {accuracy.std():.1%} | {confidence.mean():.1%} |")


def labelled(client):
    images, cursor = [], None
    while True:
        page = client.get("/classes/images", {"collection": COLLECTION, "limit": 1000, "cursor": cursor})
        images += page["images"]
        if not (cursor := page["next"]):
            return sorted(images, key=lambda image: image["urls"])


def make_classes(client, examples):
    """Teach from a few images of each folder, keep as many rank classes, and return the examples' ids."""
    images = labelled(client)
    ids, folders = map(
        np.array, zip(*((one["id"], one["metadata"]["folder"]) for one in images), strict=True)
    )
    taught = shuffled_turns(folders, 0) < examples
    for name in np.unique(folders).tolist():
        chosen = ids[taught & (folders == name)].tolist()
        client.post("/classes/examples", {"collection": COLLECTION, "name": name, "id": chosen})
    cut = {"collection": COLLECTION, "classes": min(len(set(folders)), 100)}
    while not (table := client.get("/classes/table", cut))["current"]:
        time.sleep(1)
    for label in (each["label"] for each in table["classes"]):
        kept = {"ranking": table["ranking"], "label": label, "name": f"rank {label}"}
        client.post("/classes/kept", {"collection": COLLECTION, **kept})
    while client.get("/classes", {"collection": COLLECTION})["updating"]:
        time.sleep(1)
    return set(ids[taught].tolist())


def report_search(client, examples):
    """Each image that is no example is a query. The filter is the class it was given, not its true one."""
    taught = make_classes(client, examples)
    queries = [image for image in labelled(client) if image["id"] not in taught][:1000]
    print("\n| mode | filter | P@20 | median ms |\n|---|---|---|---|")
    for mode in ("similar", "coefficients"):
        for kind in (None, "taught", "rank"):
            precisions, seconds = [], []
            for image in queries:
                name = next((label["name"] for label in image["classes"] if label["kind"] == kind), None)
                fields = {"id": image["id"], "collection": COLLECTION, "in_class": name, "mode": mode}
                start = time.perf_counter()
                results = client.post("/search", fields | {"exclude_self": True})["results"]
                seconds.append(time.perf_counter() - start)
                precisions.append(
                    sum(one["metadata"]["folder"] == image["metadata"]["folder"] for one in results) / 20
                )
            print(
                f"| {mode} | {kind or 'none'} | {np.mean(precisions):.3f} | {1000 * np.median(seconds):.1f} |"
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--server")
    parser.add_argument("--examples", type=int, default=20, help="of each class, for the searches")
    arguments = parser.parse_args()
    report_accuracy(sorted(arguments.folder.glob("*/*")))
    if not arguments.server:
        return

    def command(*words):
        ours = ["--collection", COLLECTION, "--server", arguments.server]
        subprocess.run([sys.executable, "-m", "vitrail_cli", *words, *ours], check=True, stdout=sys.stderr)

    command("add", arguments.folder, "--wait")
    try:
        report_search(Connection(arguments.server), arguments.examples)
    finally:
        command("delete", "--yes")


if __name__ == "__main__":
    main()
