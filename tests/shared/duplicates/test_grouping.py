from hypothesis import given
from hypothesis import strategies as st

from vitrail.duplicates.grouping import families, form_groups

graphs = st.sets(st.frozensets(st.integers(1, 12), min_size=2, max_size=2), max_size=25)


def groups_of(ranked, copies, links=None, others=()):
    return form_groups(ranked, map(tuple, links or copies), lambda *pair: frozenset(pair) in copies, others)


def test_families_take_their_lowest_id():
    assert families([(5, 9), (2, 9), (3, 4)]) == {2: 2, 5: 2, 9: 2, 3: 3, 4: 3}


def test_a_chain_is_cut_where_it_stops_matching_the_best():
    chain = {frozenset((n, n + 1)) for n in range(1, 5)}
    assert groups_of([1, 2, 3, 4, 5], chain) == {1: 1, 2: 1, 3: 3, 4: 3, 5: 5}


def test_an_image_linked_only_through_another_still_joins():
    copies = {frozenset(pair) for pair in [(1, 2), (2, 3), (1, 3)]}
    assert groups_of([1, 2, 3], copies, [(1, 2), (2, 3)]) == {1: 1, 2: 1, 3: 1}


def test_a_long_chain_costs_two_questions_a_link():
    asked = []
    form_groups(
        range(2000), zip(range(1999), range(1, 2000), strict=True), lambda a, b: asked.append(b) or b - a == 1
    )
    assert len(asked) < 2 * 2000


@given(graphs, st.permutations(range(1, 13)), st.integers(0, 12))
def test_members_match_their_best_and_no_leak_is_lost(copies, ranked, other_count):
    others = set(ranked[:other_count])
    best_of = groups_of(ranked, copies, others=others)
    assert best_of.keys() == set(ranked)
    for image, best in best_of.items():
        assert best_of[best] == best
        assert ranked.index(best) <= ranked.index(image)
        assert image == best or frozenset((image, best)) in copies
        if any(frozenset((image, other)) in copies for other in others):
            assert best in others
