"""Time and memory of an analysis, and the Explore page's redraw: python -m bench.analysis FOLDER

Large images are mosaics of the folder's JPEG photos, so that detail per pixel is the same at every size.
With --server, a browser times the page of a running `vitrail up`.
"""

import argparse
import itertools
import multiprocessing
import resource
import shutil
import statistics
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from PIL import Image, ImageOps

SIZES = [(1224, 816), (3000, 2000), (6000, 4000)]
TILE = (408, 272)
REDRAWS = 30

# From a control's change until the frame that shows the new picture and numbers has been painted.
TIME_A_REDRAW = """(slider, value) => new Promise((resolve) => {
    const start = performance.now();
    const painted = () => requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - start)));
    slider.form.addEventListener("explore:drawn", painted, { once: true });
    slider.value = value;
    slider.dispatchEvent(new Event("input", { bubbles: true }));
})"""


def mosaic(photos, size, path):
    image = Image.new("RGB", size)
    corners = itertools.product(range(0, size[0], TILE[0]), range(0, size[1], TILE[1]))
    # The photos of the smallest mosaic fill the larger ones too.
    tiles = [ImageOps.fit(Image.open(photo).convert("RGB"), TILE) for photo in photos[:9]]
    for corner, tile in zip(corners, itertools.cycle(tiles)):
        image.paste(tile, corner)
    image.save(path, quality=92)
    return path


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def measure(path):
    """In a fresh process, so that the peak is this image's. What loading the code takes is left out."""
    import vitrail
    from vitrail.vision.analysis.reports import REPORTS

    def run(image):
        start = time.perf_counter()
        analysis = vitrail.analyze(image, working_pixels=None)
        yield time.perf_counter() - start, peak_megabytes()
        for report in REPORTS.values():
            sum(map(len, report.chunks(analysis, analysis.parts())))
        yield time.perf_counter() - start, peak_megabytes()

    *_, (_, idle) = run(Image.effect_noise((64, 64), 60))
    return [(seconds, peak - idle) for seconds, peak in run(path)]


def in_fresh_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def time_page(server, images):
    from playwright.sync_api import sync_playwright
    from tests.support.browser import BROWSERS, FLAGS

    print("\n| upload | level | median redraw, ms | slowest, ms |\n|---|---|---|---|")
    with sync_playwright() as playwright:
        executable = next(filter(None, map(shutil.which, BROWSERS)), None)
        browser = playwright.chromium.launch(executable_path=executable, args=FLAGS)
        page = browser.new_page(viewport={"width": 1400, "height": 900})
        for name, path in images.items():
            page.goto(f"{server}/explore")
            page.set_input_files("#explored-file", path)
            page.wait_for_selector("#explore[data-ready]")
            slider = page.get_by_label("Area Brightness tolerance, %, slider")
            for level in ("Areas", "Regions", "Clusters", "Microclusters"):
                page.get_by_role("radio", name=level, exact=True).check()
                page.wait_for_selector(f"#drawing[data-level={level.lower()}]")
                times = [slider.evaluate(TIME_A_REDRAW, 2 + step / 2) for step in range(REDRAWS)]
                print(f"| {name} | {level.lower()} | {statistics.median(times):.0f} | {max(times):.0f} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--server", help="such as http://127.0.0.1:8000; the mosaics are uploaded to it")
    arguments = parser.parse_args()
    photos = sorted(arguments.folder.rglob("*.jpg"))
    print("| megapixels | decode and decompose | peak | with every file of the areas | peak |")
    print("|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        images = {"a photo": photos[0]}
        for size in SIZES:
            megapixels = round(size[0] * size[1] / 1e6)
            # A child inherits its parent's peak on Linux, so the parent must stay small.
            path = in_fresh_process(mosaic, photos, size, Path(folder, f"{megapixels}.jpg"))
            cells = (f"{seconds:.2f} s | {peak:.0f} MB" for seconds, peak in in_fresh_process(measure, path))
            print(f"| {megapixels} | {' | '.join(cells)} |")
        if arguments.server:
            time_page(arguments.server, images | {f"{megapixels} megapixels": path})


if __name__ == "__main__":
    main()
