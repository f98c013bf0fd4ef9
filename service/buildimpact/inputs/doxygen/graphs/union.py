"""Join a run's graphs. Each is cut at DOT_GRAPH_MAX_NODES, but holds all its root's direct neighbours,
so the closure over both directions repairs the cuts unless both ends of an include lack their graph."""

from collections import Counter
from collections.abc import Iterable, Sequence

from buildimpact.inputs.doxygen import names
from buildimpact.inputs.doxygen.documented_files import DamageError, Findings
from buildimpact.inputs.doxygen.formats.image_maps import MapParser
from buildimpact.inputs.doxygen.formats.markup import utf8_of
from buildimpact.inputs.doxygen.formats.svg_and_dot import is_picture, parse_picture
from buildimpact.inputs.doxygen.graphs.drawing import ROOT, Direction, Drawing
from buildimpact.inputs.doxygen.graphs.reduction import reach_counts
from buildimpact.inputs.doxygen.runs import GRAPH_NAME, PICTURE_ENDINGS
from buildimpact.model.closure import includers_of
from buildimpact.model.paths import base_name, is_c_family
from buildimpact.sources.source import Member

_DEFAULT_MAX_NODES = 50


def graph_stem(file_name: str) -> str:
    found = GRAPH_NAME.fullmatch(file_name)
    if not found:
        return names.stem(file_name).removesuffix("_org")
    return names.printable(found[1])


def parse_graphs(files: Iterable[tuple[str, Member]], findings: Findings) -> list[Drawing]:
    """One drawing for each graph, in the richest form that it came in."""
    parser = MapParser()
    drawings: list[Drawing] = []
    positions: dict[str, int] = {}
    damaged = []
    for name, member in sorted(files, key=lambda file: file[0].lower().endswith(PICTURE_ENDINGS)):
        stem = graph_stem(name)
        try:
            data = utf8_of(member)
            if name.lower().endswith(".map") or not is_picture(data):
                for drawing in parser.parse(member.label, stem, data):
                    positions[stem] = len(drawings)
                    drawings.append(drawing)
            elif stem not in positions:
                drawings.append(parse_picture(member.label, stem, data))
                positions[stem] = len(drawings) - 1
            else:
                _upgrade(drawings, positions[stem], parse_picture(member.label, stem, data))
        except DamageError as damage:
            damaged.append((stem, member, damage))
    # Versions 1.5.2 to 1.5.9 write nothing at all for a graph with no links.
    bare = parser.saw_bare_areas
    for stem, member, cause in damaged:
        if bare and str(cause) == "empty" and stem.endswith("__incl"):
            drawings.append(Drawing(member.label, stem))
        elif stem not in positions:
            findings.note_damage(member, cause)
    return drawings


def _upgrade(drawings: list[Drawing], position: int, picture: Drawing) -> None:
    """Every run rewrites the map. A picture that disagrees with it is left from other settings."""
    current = drawings[position]
    if set(current.links) == set(picture.links):
        picture.foreign |= current.foreign
        drawings[position] = picture


def join_graphs(graphs: Sequence[Drawing], findings: Findings) -> None:
    """Add placed graphs to `findings`."""
    usable = []
    for graph in graphs:
        findings.used[graph.form] += 1
        if graph.root is None:
            findings.note("maps_root_unknown", graph.label)
        elif graph.direction is None:
            findings.note("maps_direction_unknown", graph.label)
            if graph.root_path:
                findings.paths.setdefault(graph.root, graph.root_path)
        else:
            usable.append(graph)
            _add(graph, graph.root, findings)
    for graph in usable:
        if graph.direction is Direction.INCLUDED_BY:
            for key, path in graph.captions.items():
                findings.add_file(key, path)
        for key, text in (graph.captions or graph.tooltips).items():
            if is_c_family(text) and (graph.captions or " " not in text):
                findings.labels.setdefault(key, base_name(text))
        if graph.undocumented:
            findings.note("doxygen_undocumented", graph.label)
    _note_namesakes(usable, findings)
    for graph in _looking_truncated(usable) or _lacking_files(usable, findings):
        findings.note("maps_truncated", graph.label)


def _add(graph: Drawing, root: str, findings: Findings) -> None:
    findings.add_file(root, graph.root_path)
    forwards = graph.direction is Direction.INCLUDES
    explained = set()
    for near, far in graph.edges:
        if near is not None and far is not None:
            near, far = root if near == ROOT else near, root if far == ROOT else far
            findings.direct[near if forwards else far][far if forwards else near] = None
            explained.add(far)
    # A nameless node has no key, so what lies behind it is only known to be reached.
    if explained.issuperset(graph.links) and all(near is not None for near, _ in graph.edges):
        return
    if forwards:
        findings.implied[root].update(graph.links)
    else:
        implied = findings.implied
        for key in graph.links:
            implied[key].add(root)


def _note_namesakes(graphs: Sequence[Drawing], findings: Findings) -> None:
    """Two different graphs of one root and direction are two files of one name, or two runs."""
    seen: dict[tuple[str | None, Direction | None], Drawing] = {}
    for graph in graphs:
        first = seen.setdefault((graph.root, graph.direction), graph)
        if first is not graph and set(first.links) != set(graph.links):
            findings.note("maps_conflict", f"{first.label} and {graph.label}")


def _looking_truncated(graphs: Sequence[Drawing]) -> list[Drawing]:
    """Maps carry no mark, and the limit is not recorded: suspect a largest size that several share."""
    unsure = [graph for graph in graphs if graph.truncated is None]
    sizes = Counter(graph.size for graph in unsure)
    largest = max((graph.size for graph in graphs), default=0)
    at_limit = largest == _DEFAULT_MAX_NODES or (largest > 2 and sizes[largest] >= 3)
    return [
        graph
        for graph in graphs
        if graph.truncated or (at_limit and graph.truncated is None and graph.size == largest)
    ]


def _lacking_files(graphs: Sequence[Drawing], findings: Findings) -> list[Drawing]:
    """The graphs that show less than the joined graph reaches from their root, as under a depth limit."""
    includes = findings.edges()
    includers = includers_of(includes)
    reach = {Direction.INCLUDES: reach_counts(includes), Direction.INCLUDED_BY: reach_counts(includers)}
    return [
        graph
        for graph in graphs
        if graph.root and graph.direction and reach[graph.direction].get(graph.root, 0) > len(graph.links)
    ]
