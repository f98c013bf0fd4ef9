"""The direction of graphs whose file names do not give it, from the firmest evidence to the weakest."""

from collections import defaultdict, deque
from collections.abc import Mapping, Sequence

from buildimpact.inputs.doxygen import names
from buildimpact.inputs.doxygen.graphs.drawing import Direction, Drawing, majority
from buildimpact.model.paths import is_source


def infer_directions(graphs: Sequence[Drawing]) -> None:
    """Every graph has a root. One that stays undecidable keeps None."""
    if all(graph.direction for graph in graphs):
        return
    paths = {graph.root: graph.root_path for graph in graphs if graph.root_path}
    keys = {key for graph in graphs for key in (graph.root or "", *graph.links)}
    sources = {key for key in keys if is_source(paths.get(key) or names.decode(key))}
    for evidence in (_firm_evidence, _likely_direction):
        for graph in graphs:
            graph.direction = graph.direction or evidence(graph, sources)
        _learn_from_others(graphs)


def _firm_evidence(graph: Drawing, sources: set[str]) -> Direction | None:
    if graph.arrows:
        return graph.arrows
    # Only an include graph has system headers. Under HIDE_UNDOC_RELATIONS=NO an includer can be nameless
    # too, so a linked source leaves the question open.
    only_headers = sources.isdisjoint(graph.links)
    if only_headers and (graph.has_nameless_nodes or not graph.links or graph.root in sources):
        return Direction.INCLUDES
    return None


def _likely_direction(graph: Drawing, sources: set[str]) -> Direction | None:
    if graph.root in sources:
        return Direction.INCLUDES if graph.has_nameless_nodes or not sources.issuperset(graph.links) else None
    return None if sources.isdisjoint(graph.links) else Direction.INCLUDED_BY


def _learn_from_others(graphs: Sequence[Drawing]) -> None:
    """If a decided graph says that A includes B, an open one of A that links B is an include graph, and
    one of B that links A is an included-by graph. A root's other graph has the other direction."""
    open_by_root: dict[str | None, list[Drawing]] = defaultdict(list)
    for graph in graphs:
        if not graph.direction:
            open_by_root[graph.root].append(graph)
    largest = max(map(_node_count, graphs))
    # For the roots of open graphs: the files known to lie in each direction, and their decided graphs.
    known: dict[tuple[str | None, Direction], set[str | None]] = defaultdict(set)
    decided: dict[str | None, Drawing] = {}
    pending = deque(graph for graph in graphs if graph.direction)
    while pending:
        touched: dict[str | None, None] = {}
        while pending:
            graph = pending.popleft()
            assert graph.direction
            decided[graph.root] = graph
            touched[graph.root] = None
            for key in filter(open_by_root.__contains__, graph.links):
                known[key, graph.direction.opposite].add(graph.root)
                touched[key] = None
        for root in touched:
            for graph in open_by_root.get(root, ()):
                if not graph.direction:
                    around = {way: known[root, way] for way in Direction}
                    graph.direction = (
                        _from_twin(graph, decided.get(root))
                        or majority([way for way in Direction for key in graph.links if key in around[way]])
                        or (_from_absences(graph, around) if _node_count(graph) < largest else None)
                    )
                    if graph.direction:
                        pending.append(graph)


def _node_count(graph: Drawing) -> int:
    return graph.size or len(graph.links) + 1


def _from_absences(graph: Drawing, around: Mapping[Direction, set[str | None]]) -> Direction | None:
    """A graph below the limit on nodes shows all that lies in its direction. If it lacks a known includer
    of its root, it is no included-by graph, and the reverse. Without system headers, an include graph's
    size is unknown."""
    ruled_out = [way for way in Direction if not around[way].issubset(graph.links)]
    if len(ruled_out) != 1 or (ruled_out[0] is Direction.INCLUDES and not graph.size):
        return None
    return ruled_out[0].opposite


def _from_twin(graph: Drawing, twin: Drawing | None) -> Direction | None:
    # Under FULL_PATH_NAMES=NO two sources can share a root's name, so a source proves nothing.
    if twin is None or twin.direction is None or is_source(graph.root_path or ""):
        return None
    same = set(graph.links) == set(twin.links) and graph.size == twin.size
    return twin.direction if same else twin.direction.opposite
