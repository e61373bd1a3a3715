"""The peak memory of a worker process when a whole batch is huge images: python -m bench.memory DATA"""

import sys
import tempfile
from pathlib import Path

from bench import hosts
from bench.stacks import follow, fresh_stack
from PIL import Image

SIZE, COUNT = (12_000, 8_400), 24
# The file's ending, its mode, and how it is saved.
KINDS = [
    ("jpg", "RGB", {"quality": 90}),
    ("png", "RGB", {"compress_level": 1}),
    ("png", "RGBA", {"compress_level": 1}),
    ("webp", "RGB", {"method": 0}),
    ("tif", "RGB", {"compression": "tiff_lzw"}),
]


def peak_megabytes(process):
    lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("VmHWM")) * 1024 / 1e6


def write_batch(folder, photo, ending, mode, options):
    first = folder / f"0.{ending}"
    photo.convert(mode).save(first, **options)
    content = first.read_bytes()
    for number in range(1, COUNT):  # Bytes after the end make each file distinct.
        first.with_stem(str(number)).write_bytes(content + bytes(number))
    return len(content)


def run(data):
    photo = Image.open(min((data / "web-photos").rglob("*.jpg"))).resize(SIZE, Image.Resampling.BICUBIC)
    print(f"| {COUNT} images of {photo.width * photo.height / 1e6:.0f} megapixels | file, MB | peak, MB |")
    for ending, mode, options in KINDS:
        with tempfile.TemporaryDirectory() as name, hosts.nginx(name) as bases, fresh_stack() as stack:
            size = write_batch(Path(name), photo, ending, mode, options)
            urls = hosts.spread([file.name for file in Path(name).iterdir()], bases)
            crawl = follow(stack, stack.api.post("/crawls", {"urls": urls}))
            assert crawl["indexed"] == COUNT, crawl
            peak = max(map(peak_megabytes, stack.worker_children()))
            print(f"| {ending}, {mode} | {size / 1e6:.0f} | {peak:.0f} |")


if __name__ == "__main__":
    run(Path(sys.argv[1]))
