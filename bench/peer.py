"""The peer: img2dataset, then PDQ hashes on two cores, then a FAISS index. Prints its figures as JSON.

It runs in an environment of its own, with `pip install img2dataset pdqhash faiss-cpu`:
    python bench/peer.py LIST THREADS [shards]

With `shards` it is img2dataset alone, making the shorter side 256 px and enlarging nothing, as we do.
"""

import json
import multiprocessing
import os
import sys
import tarfile
import tempfile
import time
from pathlib import Path

os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"  # or it asks the network for news on import

import cv2
import faiss
import numpy as np
import pdqhash
from img2dataset import download

PROCESSES = 2


def hash_shard(path):
    hashes = []
    with tarfile.open(path) as shard:
        for member in shard:
            if member.name.endswith(".jpg"):
                pixels = cv2.imdecode(
                    np.frombuffer(shard.extractfile(member).read(), np.uint8), cv2.IMREAD_COLOR
                )
                bits, _ = pdqhash.compute(cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB))
                hashes.append(np.packbits(bits.astype(np.uint8)))
    return hashes


def main(url_list, threads, only_shards):
    count = len(Path(url_list).read_text().split())
    with tempfile.TemporaryDirectory() as folder, multiprocessing.Pool(PROCESSES) as pool:
        download(
            url_list,
            output_folder=folder,
            output_format="webdataset",
            processes_count=PROCESSES,
            thread_count=threads,
            # With its default of 10,000 a shard, one of the processes would have nothing to do.
            number_sample_per_shard=-(-count // PROCESSES),
            **{"resize_mode": "keep_ratio", "resize_only_if_bigger": True} if only_shards else {},
        )
        # The shards' own clocks leave the start-up out.
        shards = [json.loads(path.read_text()) for path in Path(folder).glob("*_stats.json")]
        fetching = max(shard["end_time"] for shard in shards) - min(shard["start_time"] for shard in shards)
        if only_shards:
            images = sum(shard["successes"] for shard in shards)
            print(json.dumps({"images": images, "seconds": fetching, "fetching": fetching}))
            return
        started = time.perf_counter()
        index = faiss.IndexBinaryFlat(256)
        for hashes in pool.map(hash_shard, Path(folder).glob("*.tar")):
            index.add(np.array(hashes))
        seconds = fetching + time.perf_counter() - started
    print(json.dumps({"images": index.ntotal, "seconds": seconds, "fetching": fetching}))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), sys.argv[3:] == ["shards"])
