import pytest
from hypothesis import given
from hypothesis import strategies as st

from buildimpact.errors import LimitError
from buildimpact.model.closure import readers_through
from buildimpact.settings import Limits
from tests.support.graphs import header_counts, include_graphs, reached, recorded_snapshot, snapshot_of


@given(include_graphs())
def test_readers_agree_with_a_search_from_every_unit(includes):
    snapshot = snapshot_of(includes)

    expected = {}
    for position, unit in enumerate(snapshot.units):
        for path in reached(includes, unit.source):
            expected.setdefault(path, set()).add(position)

    assert {path: set(units) for path, units in snapshot.units_by_file.items()} == expected


@given(include_graphs(), st.data())
def test_entries_and_includes_together_give_back_what_was_recorded(includes, data):
    headers = st.lists(st.sampled_from([path for path in includes if path.endswith(".h")]), unique=True)
    reads = {path: data.draw(headers) for path in includes if path.endswith(".c")}
    snapshot = recorded_snapshot(reads, includes=includes)

    assert readers_through(includes, snapshot.entries, snapshot.reach.let_through) == snapshot.units_by_file


def test_only_the_top_of_an_unexplained_chain_is_an_entry():
    snapshot = recorded_snapshot({"a.c": ["inner.h", "macro.h"]}, includes={"macro.h": ("inner.h",)})

    assert set(snapshot.entries) == {"a.c", "macro.h"}


@pytest.mark.parametrize("last", [[], ["0.h"]], ids=["chain", "cycle"])
def test_ten_thousand_levels(last):
    includes = {f"{n}.h": [f"{n + 1}.h"] for n in range(10_000)} | {"10000.h": last, "main.c": ["0.h"]}

    assert header_counts(snapshot_of(includes)) == {f"{n}.h": 1 for n in range(10_001)}


def test_a_source_that_another_file_includes_is_a_header_and_no_unit():
    snapshot = snapshot_of({"unity.c": ["part.c"], "part.c": []})

    assert ([unit.source for unit in snapshot.units], snapshot.headers) == (["unity.c"], ["part.c"])


@pytest.mark.parametrize("limits", [Limits(units=1), Limits(pairs=3), Limits(path_length=3)])
def test_a_snapshot_past_a_limit_is_refused(limits):
    with pytest.raises(LimitError):
        snapshot_of({"a.c": ["long.h"], "b.c": ["long.h"]}).enforce(limits)
