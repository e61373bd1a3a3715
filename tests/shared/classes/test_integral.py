import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from vitrail.classes.integral import integral_classification
from vitrail.classes.models import Cut
from vitrail.vision.tree.coefficients import Coefficients

# The 18 images of R. Melnyk and R. Tushnytskyy, "Three-stage clustering algorithm for classifying images by
# their structural properties" (2008): IA, M, and the printed K123(MC), K123(PX) and integral place.
PAPER = [
    (82, 136.11, 0.00735, 0.00252, 11),
    (178, 175.43, 0.00570, 0.00548, 1),
    (108, 300.78, 0.00332, 0.00332, 9),
    (170, 191.08, 0.00523, 0.00523, 2),
    (148, 219.49, 0.00456, 0.00456, 4),
    (143, 225.80, 0.00443, 0.00440, 5),
    (146, 119.32, 0.00838, 0.00449, 3),
    (130, 246.79, 0.00405, 0.00400, 7),
    (108, 300.81, 0.00332, 0.00332, 10),
    (97, 334.92, 0.00299, 0.00299, 12),
    (83, 388.57, 0.00257, 0.00255, 16),
    (91, 356.74, 0.00280, 0.00280, 14),
    (94, 345.61, 0.00289, 0.00289, 13),
    (131, 247.61, 0.00404, 0.00403, 6),
    (4, 8121.75, 0.00012, 0.00012, 18),
    (63, 513.29, 0.00195, 0.00194, 17),
    (84, 386.75, 0.00259, 0.00259, 15),
    (126, 257.67, 0.00388, 0.00388, 8),
]
PAPER_PIXELS = 147 * 221


def image(areas, size, spread=0.0, pixels=PAPER_PIXELS):
    return Coefficients(MC=round(areas * size), C=areas, CR=areas, IA=areas, PX=pixels, M=size, D=spread)


def test_the_papers_table_is_reproduced_from_its_areas_and_their_sizes():
    images = [image(areas, size) for areas, size, *_ in PAPER]
    places = integral_classification(images).standings["integral"]
    found = [
        (round(one.K123_MC, 5), round(one.K123_PX, 5), at) for one, at in zip(images, places, strict=True)
    ]
    assert found == [row[2:] for row in PAPER]


def test_the_order_is_cut_into_equal_classes():
    table = integral_classification([image(areas, size) for areas, size, *_ in PAPER], Cut(classes=3))
    assert [(one.label, one.images, one.first, one.last) for one in table.classes] == [
        ("1", 6, 1, 6),
        ("2", 6, 7, 12),
        ("3", 6, 13, 18),
    ]


def test_m_and_d_split_a_class_where_its_images_differ():
    even = [image(100 + n, 300, 100 + n) for n in range(7)]
    uneven = [image(100 + n, 310, 2000 + n) for n in range(3)]
    table = integral_classification(even + uneven, Cut(classes=1, split=[1]))
    assert [table.classes[group].label for group in table.standings["group"]] == ["1a"] * 7 + ["1b"] * 3


def test_equal_images_share_a_place_and_cannot_be_split():
    table = integral_classification([image(50, 333.3, 0.1)] * 7, Cut(classes=3, split=[1]))
    assert set(table.standings["integral"]) == {1}
    assert [(one.label, one.images) for one in table.classes] == [("1", 7)]


images = st.builds(image, st.integers(0, 12), st.sampled_from([1.0, 40.0, 900.0]), st.floats(0, 5000))


@given(st.lists(images, max_size=40), st.integers(1, 9), st.randoms())
def test_places_follow_their_definition_in_any_order_of_input(given_images, classes, random):
    random.shuffle(given_images)
    table = integral_classification(given_images, Cut(classes=classes, split=[1]))

    def standing(one):
        names = ("IA", "K123_MC", "K123_PX")
        places = [1 + sum(getattr(other, n) > getattr(one, n) for other in given_images) for n in names]
        return sum(places), min(places)

    standings = list(map(standing, given_images))
    assert list(table.standings["integral"]) == [1 + sum(s < one for s in standings) for one in standings]
    assert [one.images for one in table.classes] == list(np.bincount(table.standings["group"]))
