"""An include of a source decides whether it is a unit, unless a list names the units."""

from hypothesis import given
from hypothesis import strategies as st

from buildimpact.analysis.cuts.table import all_cuts, cut_report
from buildimpact.analysis.cuts.what_if import what_if
from tests.support.graphs import snapshot_of


@st.composite
def graphs(draw):
    """Each file may include any later one, sources among them."""
    files = draw(st.permutations(["a.c", "b.c", "c.c", "x.h", "y.h"]))
    files = ["main.c", *files, "z.h"]
    graph = {path: [each for each in files[n + 1 :] if draw(st.booleans())] for n, path in enumerate(files)}
    # A scan keeps only the files that some unit reads.
    while unread := graph.keys() - snapshot_of(graph).units_by_file.keys():
        graph = {path: targets for path, targets in graph.items() if path not in unread}
    return graph


def pairs_delta(snapshot, remove=(), add=()):
    return what_if(snapshot, remove=remove, add=add, seconds=None, recent=None, limit=0).pairs_delta


@given(graphs())
def test_each_cut_and_its_reversal_equal_a_recount(graph):
    before = snapshot_of(graph)
    table = all_cuts(before, seconds=None, recent=None)
    listed = {
        (each.includer, each.included): each.net_pairs_saved
        for each in cut_report(before, table, limit=0, offset=0).cuts
    }

    for edge in [(path, target) for path in graph for target in graph[path]]:
        after = snapshot_of(graph | {edge[0]: [each for each in graph[edge[0]] if each != edge[1]]})
        saved = before.total_pairs - after.total_pairs

        assert (pairs_delta(before, remove=[edge]), pairs_delta(after, add=[edge])) == (-saved, saved)
        assert listed.get(edge, 0) == saved


def test_with_a_list_of_units_a_source_that_loses_its_include_is_not_compiled():
    snapshot = snapshot_of({"all.c": ["part.c"], "part.c": ["a.h"]}, units_listed=True)

    assert pairs_delta(snapshot, remove=[("all.c", "part.c")]) == -2


def test_pairs_saved_counts_the_pairs_that_vanish_and_bytes_allow_for_the_new_unit():
    sizes = dict.fromkeys(("all.c", "part.c", "a.h", "b.h"), 10)
    snapshot = snapshot_of({"all.c": ["part.c", "b.h"], "part.c": ["a.h"]}, size_bytes=sizes)

    last = cut_report(snapshot, all_cuts(snapshot, seconds=None, recent=None), limit=0, offset=0).cuts[-1]

    assert (last.included, last.pairs_saved, last.pairs_of_new_unit, last.bytes_saved) == ("part.c", 2, 2, 0)
