"""Draw the figure of docs/internals/method.md: python -m bench.levels_figure docs/internals/levels.png"""

import argparse

from PIL import Image, ImageDraw, ImageFont

import vitrail
from vitrail.crawls.sample_images import draw
from vitrail.vision.analysis.draw import draw_level

PANEL = (412, 316)
GAP, CAPTION = 10, 34
LEVELS = {"clusters": "C", "regions": "CR", "areas": "IA"}


def panels(subject, seed):
    tree = vitrail.decompose(draw(subject, seed).resize(PANEL))
    yield f"microclusters, MC = {tree.coefficients.MC:,}", tree.rgb
    for level, count in LEVELS.items():
        yield f"{level}, {count} = {getattr(tree.coefficients, count):,}", draw_level(tree, level)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out")
    across, down = PANEL[0] + GAP, PANEL[1] + CAPTION + GAP
    figure = Image.new("RGB", (4 * across + GAP, 2 * down), "white")
    pen = ImageDraw.Draw(figure)
    for row, drawing in enumerate([("flowers", 3), ("cells", 3)]):
        for column, (caption, pixels) in enumerate(panels(*drawing)):
            left, top = GAP + column * across, GAP + row * down
            figure.paste(Image.fromarray(pixels).resize(PANEL, Image.Resampling.BOX), (left, top))
            pen.text((left, top + PANEL[1] + 4), caption, "#1c1e23", ImageFont.load_default(22))
    figure.quantize(method=Image.Quantize.FASTOCTREE, dither=Image.Dither.NONE).save(
        parser.parse_args().out, optimize=True
    )


if __name__ == "__main__":
    main()
