import posixpath
from collections import Counter
from datetime import UTC, datetime
from itertools import combinations
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from buildimpact.analysis.why import neighbourhood
from buildimpact.schemas.history import Hotspot
from buildimpact.web.dashboard.charts.axes import BYTES, COUNTS, SECONDS, Axis
from buildimpact.web.dashboard.charts.graph import MOST_ROWS, NODE_HEIGHT, draw
from buildimpact.web.dashboard.charts.timeline import MOST_COLUMNS, Sample, bar_chart, line_chart
from buildimpact.web.dashboard.charts.treemap import Box, squarify, treemap
from tests.support.graphs import include_graphs, snapshot_of


def samples(values, **marks):
    moment = datetime(2024, 1, 1, tzinfo=UTC)
    return [
        Sample(SimpleNamespace(commit=f"c{n}", committed_at=moment), value, value or 0, marks.get(f"c{n}"))
        for n, value in enumerate(values)
    ]


@given(st.integers(0, 10**10), st.integers(0, 10**10), st.sampled_from([COUNTS, BYTES, SECONDS]))
def test_an_axis_holds_its_range_in_a_few_ticks(one, other, scale):
    low, high = sorted((one, other))
    axis = Axis(low, high, scale)

    assert 0 <= axis.at(low) <= axis.at(high) <= 100
    assert 2 <= len(axis.ticks) <= 6


def test_time_is_ticked_in_round_minutes():
    assert [tick.label for tick in Axis(0, 1100, SECONDS).ticks][1:] == [
        "5 min",
        "10 min",
        "15 min",
        "20 min",
    ]


def test_a_long_history_keeps_its_spike_and_every_marked_commit():
    values = [1] * 5000
    values[1234] = 900
    spiked = bar_chart(samples(values), COUNTS, str)
    marked = line_chart(samples(values, c2=1, c3=2), COUNTS, str)

    assert len(spiked.points) == MOST_COLUMNS
    assert min(spiked.points, key=lambda point: point.y).commit == "c1234"
    assert [point.commit for point in marked.points if point.mark] == ["c2", "c3"]


def test_an_unknown_value_breaks_the_line_and_is_not_drawn_as_zero():
    chart = line_chart(samples([5, None, 5]), COUNTS, str)

    assert chart.line.count("M") == 2
    assert [point.commit for point in chart.points] == ["c0", "c2"]


@given(st.lists(st.floats(0.01, 1000), min_size=1, max_size=20))
def test_tiles_have_their_share_of_the_area_and_never_overlap(weights):
    boxes = list(squarify(weights, Box(0, 0, 200, 100)))

    assert [box.width * box.height for box in boxes] == pytest.approx(
        [20_000 * w / sum(weights) for w in weights]
    )
    for one, other in combinations(boxes, 2):
        across = min(one.x + one.width, other.x + other.width) - max(one.x, other.x)
        down = min(one.y + one.height, other.y + other.height) - max(one.y, other.y)
        assert min(across, down) < 1e-6


@given(
    st.dictionaries(
        st.from_regex(r"([a-z]/){0,3}[xy]\.h", fullmatch=True), st.integers(1, 10**6), max_size=60
    )
)
def test_a_treemap_leaves_out_no_header_and_no_cost(costs):
    def ranked(by_path):
        return [
            Hotspot(rank=1, path=path, edits=1, rebuilds=cost, share=None, compile_seconds=None, units=1)
            for path, cost in Counter(by_path).most_common()
        ]

    folders = Counter()
    for path, cost in costs.items():
        folders[posixpath.dirname(path) or "."] += cost
    tiles = [tile for group in treemap(ranked(costs), ranked(folders), 10) for tile in group.tiles]

    assert (sum(tile.count for tile in tiles), sum(tile.cost for tile in tiles)) == (
        len(costs),
        sum(costs.values()),
    )


@given(include_graphs(max_headers=20, max_sources=20))
def test_every_drawn_file_has_its_own_place_and_an_arrow_towards_the_header(includes):
    snapshot = snapshot_of(includes)
    for path in snapshot.headers[:2]:
        drawing = draw(neighbourhood(snapshot, path, 100))
        joined = {end for arrow in drawing.arrows if not arrow.aside for end in (arrow.start, arrow.end)}

        assert joined == set(range(len(drawing.nodes)))
        assert len(drawing.nodes) <= 4 * MOST_ROWS + 1
        assert all(a.x != b.x or abs(a.y - b.y) > NODE_HEIGHT for a, b in combinations(drawing.nodes, 2))
