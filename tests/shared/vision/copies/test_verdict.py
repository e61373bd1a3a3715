import numpy as np
import pytest
from bench import edits, pairs
from bench.verdicts import stored
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFilter
from tests.support.image_files import animation, camera_raw, cutout, flattened, logo
from tests.support.scenes import encoded, scene
from tests.support.shelf import collage

from vitrail.vision.copies import Matchable, judge
from vitrail.vision.decode import decode

PHOTO, OTHER = scene(0), scene(1)


def seeded(seed=0):
    return np.random.default_rng(seed)


def verdict(a, b):
    return judge(*(stored(one if isinstance(one, bytes) else edits.saved(one, 90)) for one in (a, b)))


@pytest.mark.parametrize("kind", pairs.VARIANTS)
def test_no_variant_is_covered(kind):
    found = verdict(
        *next(filter(None, (pairs.variant_files(kind, PHOTO, OTHER, seeded(n)) for n in range(9))))
    )
    assert found is None or not (found.covers("a") or found.covers("b"))


@pytest.mark.parametrize("kind", [kind for kind in pairs.COPIES if kind != "plain enlargement"])
def test_an_original_covers_its_copy_in_either_order(kind):
    original, copy = pairs.copy_files(kind, PHOTO, OTHER, seeded())
    forward, backward = verdict(original, copy), verdict(copy, original)
    assert (forward.covers("a"), forward.covers("b")) == (True, False)
    assert (backward.covers("a"), backward.covers("b"), backward.reason) == (False, True, forward.reason)


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
def test_a_sharp_enlargement_does_not_replace_its_original(kind):
    original = collage(3, (400, 300))
    enlarged = encoded(original.resize((900, 675), Image.Resampling.LANCZOS), kind)
    found = verdict(edits.saved(original, 92), enlarged)
    assert (found.covers("a"), found.covers("b"), found.reason) == (True, False, "enlarged")


def test_sharp_edges_between_pure_colors_survive_resizing():
    for seed in range(6):
        original = collage(seed, (400, 300))
        assert verdict(original, edits.saved(original.resize((300, 225)), 70)).covers("a")


def test_a_mark_is_named_located_and_ranked_below_the_clean_picture():
    marked = pairs.written(PHOTO, "sample", (360, 270), 40)
    found = verdict(PHOTO, edits.mirror(edits.scaled(marked, 1.5), None))
    assert (found.relation, found.reason, found.better) == ("variant", "a caption, watermark or sticker", "a")
    assert found.differences_in_a[0] == pytest.approx((0.61, 0.69, 0.89, 0.83), abs=0.06)
    assert found.differences_in_b[0] == pytest.approx((0.11, 0.69, 0.39, 0.83), abs=0.06)


def test_a_collage_holds_its_photo_and_does_not_cover_it():
    found = verdict(*pairs.collage(PHOTO, OTHER, seeded()))
    assert (found.relation, found.composite, found.better) == ("variant", "b", "a")


def test_a_small_whole_does_not_cover_a_detailed_crop():
    found = verdict(edits.scaled(PHOTO, 0.5), PHOTO.crop((40, 30, 400, 300)))
    assert (found.relation, found.reason, found.better) == ("variant", "each shows something better", "a")


def test_a_small_picture_in_color_and_a_large_gray_one_are_both_kept():
    assert verdict(edits.scaled(PHOTO, 0.6), edits.gray(PHOTO, None)).relation == "variant"


def test_real_detail_counts_and_not_pixels():
    grain = seeded().normal(0, 9, (PHOTO.height, PHOTO.width, 1))
    photo = Image.fromarray((np.asarray(PHOTO) + grain).clip(0, 255).astype(np.uint8))
    assert verdict(photo, edits.scaled(photo, 0.5)).covers("a")
    assert not verdict(photo, edits.scaled(photo, 2)).covers("b")
    assert verdict(photo, edits.scaled(photo, 2).filter(ImageFilter.GaussianBlur(4))).covers("a")


def test_a_jpegs_standard_size_hardly_depends_on_its_quality():
    sizes = [decode(edits.saved(PHOTO, quality)).standard_bytes for quality in (60, 75, 90)]
    assert sizes == pytest.approx([len(edits.saved(PHOTO, 75))] * 3, rel=0.15)
    assert decode(encoded(PHOTO, "PNG")).standard_bytes is None


def test_small_print_is_never_taken_to_be_the_same():
    page = edits.scaled(edits.text_page(seeded()), 3)
    assert verdict(page, edits.scaled(page, 0.8)).reason == "small text that may differ"


def test_nearly_plain_images_are_copies_of_nothing_but_their_own_file():
    slides = [pairs.written(Image.new("RGB", (1920, 1080)), word, (960, 540), 40) for word in ("end", "and")]
    assert verdict(*slides) is None
    assert verdict(Image.new("RGB", (300, 200), "white"), Image.new("RGB", (600, 400), "white")) is None
    assert verdict(slides[0], slides[0]).relation == "duplicate"


def test_an_animation_is_not_covered_by_its_first_frame():
    moving = animation([PHOTO, OTHER], "WEBP", quality=90)
    assert verdict(PHOTO, moving).reason == "other frames or pages"
    uncounted = Matchable(decode(PHOTO), stored(encoded(PHOTO, "GIF")).original._replace(frames=None))
    assert judge(stored(encoded(PHOTO)), uncounted).relation == "variant"


def test_a_raw_file_covers_its_export():
    assert verdict(camera_raw(PHOTO), edits.scaled(PHOTO, 0.75)).covers("a")


@pytest.mark.parametrize("ground", ["white", "black"])
def test_a_cutout_covers_its_flattened_copy(ground):
    found = verdict(encoded(cutout(0), "PNG"), flattened(cutout(0), ground))
    assert (found.covers("a"), found.covers("b")) == (True, False)


def test_white_artwork_is_compared_where_it_shows():
    assert verdict(encoded(logo(0), "PNG"), encoded(logo(1), "PNG")) is None
    lettered = cutout(0)
    ImageDraw.Draw(lettered).rectangle((20, 20, 50, 26), "white")
    assert verdict(encoded(cutout(0), "PNG"), encoded(lettered, "PNG")).relation == "variant"


def test_logos_with_one_letter_in_common_are_not_copies():
    def badge(letters, ink):
        page = Image.new("RGB", (400, 400), "white")
        ImageDraw.Draw(page).circle((200, 200), 160, ink)
        return pairs.written(page, letters, (200, 200), 90)

    assert verdict(badge("AE", "navy"), badge("AF", "brown")) is None


SIDES = st.sampled_from([1, 3, 17, 30, 90, 700])


@settings(max_examples=30)
@given(SIDES, SIDES, st.sampled_from([0.5, 1, 2]))
def test_any_shape_gets_a_verdict_or_none(width, height, scale):
    image = PHOTO.resize((width, height))
    found = verdict(image, edits.saved(edits.scaled(image, scale), 70))
    assert found is None or all(0 <= side <= 1 for box in found.differences_in_a for side in box)
