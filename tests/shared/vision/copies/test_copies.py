import numpy as np
import pytest
from bench import edits
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageOps
from tests.support.scenes import encoded, scene, smooth_scene

from vitrail.vision.copies import QUERY_PIXELS, Candidate, CopyQuery
from vitrail.vision.copies.copy_key import COPY_KEY_DIMENSIONS
from vitrail.vision.copies.signature import SIGNATURE_BYTES, content_box, near_identical, same_pixels
from vitrail.vision.decode import decode, decode_thumbnail
from vitrail.vision.describe import describe

ORIGINAL = scene(0)


def query(image):
    return CopyQuery(decode(encoded(image, quality=85), pixels=QUERY_PIXELS))


def confirm(image, stored=ORIGINAL):
    return query(image).confirm(describe(encoded(stored)).thumbnail)


def candidate(number, image):
    described = describe(image)
    return Candidate(number, described.copy_key, described.signature, described.width, described.height)


def seeded(seed=0):
    return np.random.default_rng(seed)


@pytest.fixture(scope="module")
def candidates():
    return [candidate(seed, scene(seed)) for seed in range(40)]


@pytest.mark.parametrize("name", edits.EDITS)
def test_each_edit_is_probed_shortlisted_and_confirmed(name, candidates):
    edited = edits.EDITS[name](ORIGINAL, seeded())
    search = query(edited)
    scores = search.probes @ np.array([one.copy_key for one in candidates]).T
    assert 0 in np.argsort(-scores)[:, :2]
    assert (0, True) in search.rank(candidates)[:4]
    assert confirm(edited)
    assert not confirm(edited, scene(1))


def test_a_shortlist_holds_each_id_once(candidates):
    search = query(ORIGINAL)
    assert sorted(search.shortlist(candidates * 2, is_copy=lambda _: True)) == list(range(40))
    assert list(search.shortlist([], bool)) == []


def test_a_shortlist_ends_early_unless_candidates_promise_something(candidates):
    assert len(list(query(scene(99)).shortlist(candidates, lambda _: False))) <= 20


def test_a_tilted_copy_is_promising_among_many_other_copies():
    """Its key leads none of theirs, and its signature fits none."""
    copies = [candidate(n, edits.noise(ORIGINAL, seeded(n))) for n in range(15)]
    assert all(promising for _, promising in query(ORIGINAL.rotate(10)).rank(copies))


def test_a_crop_and_its_original_locate_each_other():
    crop = ORIGINAL.crop((192, 36, 432, 216))
    inside, around = confirm(crop), confirm(ORIGINAL, crop)
    assert inside.box == pytest.approx((0.4, 0.1, 0.9, 0.6), abs=0.02)
    assert inside.query_box == pytest.approx((0, 0, 1, 1), abs=0.02)
    assert around.query_box == pytest.approx(inside.box, abs=0.02)
    assert around.corners[0] == pytest.approx((-0.8, -0.2), abs=0.05)


@pytest.mark.parametrize("original", [ORIGINAL, smooth_scene(0)], ids=["detailed", "smooth"])
@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("clockwise", [0, 90, 180, -90])
def test_mirroring_and_turns_are_reported(original, mirrored, clockwise):
    image = (ImageOps.mirror(original) if mirrored else original).rotate(-clockwise, expand=True)
    overlap = confirm(image, original)
    assert overlap.mirrored is mirrored
    assert abs((overlap.rotation - clockwise + 180) % 360 - 180) < 1


def test_a_tilt_is_measured():
    assert confirm(ORIGINAL.rotate(-7, Image.Resampling.BICUBIC)).rotation == pytest.approx(7, abs=0.5)


def test_a_nearly_symmetric_picture_is_still_seen_to_be_mirrored():
    image = ORIGINAL.copy()
    image.paste(ImageOps.mirror(image.crop((0, 0, 240, 250))), (240, 0))
    assert confirm(ImageOps.mirror(image), image).mirrored


@pytest.mark.parametrize(
    "image",
    [edits.logo(seeded()), smooth_scene(3), edits.text_page(seeded()), Image.new("RGB", (300, 200), "teal")],
    ids=["logo", "smooth", "text", "blank"],
)
def test_plain_images_find_their_resized_copies(image):
    assert confirm(edits.scaled(image, 0.45), image).box == pytest.approx((0, 0, 1, 1), abs=0.02)


def marked(image):
    return edits.caption(edits.watermark(image, seeded()), seeded())


LOOK_ALIKES = {
    "watermark and caption": lambda seed: marked(scene(seed)),
    "watermark on smooth": lambda seed: marked(smooth_scene(seed)),
    "outline on white": lambda seed: marked(edits.on_white(scene(seed), seeded())),
    "text": lambda seed: edits.text_page(seeded(seed)),
    "logo": lambda seed: edits.logo(seeded(seed)),
    "blank": lambda seed: Image.new("RGB", (300, 200), (60 * seed, 90, 90)),
}


@pytest.mark.parametrize("name", LOOK_ALIKES)
def test_sharing_a_frame_is_not_copying(name):
    first, *others = map(LOOK_ALIKES[name], range(5))
    assert not any(confirm(other, first) for other in others)


def identical(a, b):
    a, b = describe(encoded(a)), describe(encoded(b))
    thumbnails = decode_thumbnail(a.thumbnail), decode_thumbnail(b.thumbnail)
    return near_identical(a.signature, b.signature) and same_pixels(*thumbnails)


def test_only_size_and_compression_leave_an_image_identical():
    assert identical(ORIGINAL, edits.scaled(ORIGINAL, 0.4))
    assert not any(identical(ORIGINAL, edit(ORIGINAL, seeded())) for edit in (edits.gray, edits.stretch))
    assert not any(identical(make(0), make(1)) for make in LOOK_ALIKES.values())


def test_a_small_label_makes_a_difference():
    blank = Image.new("RGB", (400, 400), "white")
    labeled = blank.copy()
    labeled.paste("black", (196, 199, 204, 202))
    assert near_identical(describe(blank).signature, describe(labeled).signature)
    assert not identical(blank, labeled)


def test_nested_borders_are_not_content():
    framed = ImageOps.expand(ImageOps.expand(ORIGINAL.convert("L"), 10, 0), (30, 0), 255)
    assert content_box(np.array(framed)) == (40, 10, 520, 370)


SIDES = st.sampled_from([1, 2, 7, 24, 25, 90, 700])


@settings(max_examples=40)
@given(SIDES, SIDES, SIDES, SIDES)
def test_any_shape_can_be_indexed_and_searched(width, height, other_width, other_height):
    image, other = ORIGINAL.resize((width, height)), ORIGINAL.resize((other_width, other_height))
    stored, search = candidate(7, other), query(image)
    assert len(stored.signature) == SIGNATURE_BYTES
    assert search.probes.shape[1] == COPY_KEY_DIMENSIONS
    assert np.linalg.norm([stored.copy_key, *search.probes], axis=1) == pytest.approx(1, abs=1e-3)
    assert [one.id for one in search.rank([stored])] == [7]
    overlap = confirm(image, other)
    assert overlap is None or 0 <= min(overlap.box) <= max(overlap.box) <= 1
