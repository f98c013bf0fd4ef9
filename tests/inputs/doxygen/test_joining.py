from hypothesis import given
from hypothesis import strategies as st

from buildimpact.inputs.doxygen.graphs.reduction import fewest_edges
from tests.inputs.doxygen.samples import image_map, key, read
from tests.support.graphs import header_counts, include_graphs, reached, snapshot_of


def drawn(edges, root, limit):
    """The nodes that Doxygen keeps, breadth first; None where it omits the graph."""
    neighbours = set(edges.get(root, ())) - {root}
    if not neighbours or len(neighbours) >= limit:
        return None
    order = [root]
    for path in order:
        order.extend(each for each in edges.get(path, ()) if each not in order)
    return order[1:limit]


def maps_of(includes, limit):
    includers = {path: [each for each in includes if path in includes[each]] for path in includes}
    return {
        f"{key(root)}{suffix}.map": image_map(root, *links)
        for suffix, edges in (("__incl", includes), ("__dep__incl", includers))
        for root in includes
        if (links := drawn(edges, root, limit))
    }


@given(include_graphs(), st.integers(4, 6))
def test_truncated_maps_join_to_the_true_counts(includes, limit):
    if maps := maps_of(includes, limit):
        assert header_counts(read(maps)) == header_counts(snapshot_of(includes))


@given(include_graphs(), st.integers(2, 20))
def test_maps_without_names_never_count_too_much_and_say_when_they_left_a_map_out(includes, limit):
    if maps := maps_of(includes, limit):
        snapshot = read({f"{number}.txt": text for number, text in enumerate(maps.values())})
        counts, named = header_counts(snapshot), header_counts(read(maps))

        assert all(units <= named.get(path, 0) for path, units in counts.items())
        assert counts == named or not snapshot.complete


@given(include_graphs())
def test_the_fewest_edges_reach_the_same_and_none_can_go(includes):
    reduced = fewest_edges(includes)

    assert all(reached(reduced, path) == reached(includes, path) for path in includes)
    for path, targets in reduced.items():
        for target in targets:
            assert target not in reached({**reduced, path: set(targets) - {target}}, path)


def test_a_chain_ten_thousand_deep_is_joined():
    maps = {f"h{n}_8h__incl.map": image_map(f"h{n}.h", f"h{n + 1}.h") for n in range(10_000)}

    snapshot = read({**maps, "main_8c__incl.map": image_map("main.c", "h0.h")})

    assert header_counts(snapshot)["h10000.h"] == 1
