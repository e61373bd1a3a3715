from itertools import combinations

from hypothesis import given, settings
from hypothesis import strategies as st

from vitrail.duplicates.decisions import Decisions
from vitrail.duplicates.grouping import components, form_groups
from vitrail.store.duplicates.decisions import DecisionRow
from vitrail.store.duplicates.pairs import Link, pair

IMAGES = range(1, 10)


@st.composite
def any_verdicts(draw):
    """They need not be consistent with each other."""
    verdicts = {}
    for ids in draw(st.sets(st.sampled_from(list(combinations(IMAGES, 2))), max_size=20)):
        duplicate, either = draw(st.booleans()), st.sampled_from([None, *ids])
        verdicts[ids] = Link(
            duplicate, "why", draw(either), None if duplicate else draw(either), draw(either)
        )
    return verdicts


def duplicate(better, worse):
    return {pair(better, worse): Link(True, "smaller", better)}


def variant(better, worse, **more):
    return {pair(better, worse): Link(False, "marked", better, **more)}


def place(ranked, verdicts, links=None, others=(), decisions=()):
    decided = Decisions(DecisionRow(0, *one, None, None) for one in decisions)
    compare = decided.overrule(lambda *ids: verdicts.get(pair(*ids)))
    placed = form_groups(ranked, links or verdicts, compare, others, decided.apart)
    return {image: placement[:2] for image, placement in placed.items()}


def test_components_take_their_lowest_id():
    assert components([(5, 9), (2, 9), (3, 4)]) == {2: 2, 5: 2, 9: 2, 3: 3, 4: 3}


def test_a_chain_is_cut_where_it_stops_matching_the_kept_image():
    chain = duplicate(1, 2) | duplicate(2, 3) | duplicate(3, 4)
    assert place([1, 2, 3, 4], chain) == {1: (1, None), 2: (1, 1), 3: (3, None), 4: (3, 3)}


def test_a_better_image_takes_over_even_if_it_is_found_only_through_another():
    verdicts = duplicate(1, 2) | duplicate(3, 2) | duplicate(3, 1)
    assert place([1, 2, 3], verdicts, [(1, 2), (2, 3)]) == {1: (3, 3), 2: (3, 3), 3: (3, None)}


def test_the_copy_of_a_variant_goes_for_the_variant():
    verdicts = variant(2, 1) | duplicate(1, 3) | variant(2, 3)
    assert place([1, 2, 3], verdicts) == {2: (2, None), 1: (2, None), 3: (2, 1)}


def test_a_collage_never_stands_for_two_pictures():
    with_seam = variant(2, 1, composite=1) | variant(3, 1, composite=1)
    assert place([1, 2, 3], with_seam) == {1: (2, None), 2: (2, None), 3: (3, None)}
    without = variant(1, 2, wider=1) | variant(1, 3, wider=1)
    assert place([1, 2, 3], without) == {image: (image, None) for image in (1, 2, 3)}


def test_the_comparisons_grow_with_the_links():
    asked = set()

    def compare(a, b):
        asked.add(pair(a, b))
        return Link(a % 2 == 0, "") if abs(a - b) == 1 else None

    form_groups(range(1, 2001), [(n, n + 1) for n in range(1, 2000)], compare)
    assert len(asked) < 4 * 2000


def test_a_decision_holds_when_a_better_image_arrives():
    verdicts = duplicate(2, 3) | duplicate(1, 2) | duplicate(1, 3)
    separated = place([1, 2, 3], verdicts, decisions=[("not_duplicate", 3, [2], [])])
    assert separated == {1: (1, None), 2: (1, 1), 3: (3, None)}
    chosen = place([1, 2, 3], verdicts, decisions=[("keep", 3, [2], [2])])
    assert chosen == {1: (1, None), 2: (1, 1), 3: (1, None)}


@settings(derandomize=True, max_examples=300, deadline=None)
@given(any_verdicts(), st.permutations(IMAGES), st.integers(0, 4))
def test_an_image_goes_only_for_a_kept_one_that_covers_it(verdicts, ranked, other_count):
    others = set(ranked[:other_count])
    placed = place(ranked, verdicts, others=others)
    assert placed.keys() == set(ranked)
    for image, (best, kept) in placed.items():
        assert placed[best] == (best, None)
        if any(pair(image, other) in verdicts for other in others):
            assert best in others
        if best in others:
            assert image == best or pair(image, best) in verdicts
        elif kept:
            assert placed[kept] == (best, None)
            assert verdicts[pair(image, kept)].covers(kept)
        elif image != best:
            assert verdicts[pair(image, best)].composite != best
