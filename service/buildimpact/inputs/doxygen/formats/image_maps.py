"""Image maps, in each syntax that Doxygen has written.

to 1.5.1     `base referer`, then `rect URL x,y x,y` lines
to 1.5.9     unclosed <area> lines, with no <map>
to 1.8.1.1   <map id="G">
to 1.8.14    the id is the root's path
to 1.9.6     the root (`node1`) and nameless nodes have areas too
from 1.9.7   so have edges: polygons with ids like `edge3_Node000001_Node000004`
"""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from typing import cast

from lxml import etree

from buildimpact.inputs.doxygen import names
from buildimpact.inputs.doxygen.documented_files import DamageError
from buildimpact.inputs.doxygen.formats.markup import Element, parse_html, parse_xml
from buildimpact.inputs.doxygen.graphs.drawing import ROOT, Direction, Drawing, majority
from buildimpact.inputs.doxygen.runs import GRAPH_NAME, is_opaque
from buildimpact.model.paths import base_name, clean

# In lower case. Prose around a map may speak of `<map>` or `<area>`, but gives them no attributes.
_MAP_START = re.compile(rb"<map(?:\s|$|>\s*<)")
_AREA_START = re.compile(rb"<area\s")
_SERVER_SIDE_START = re.compile(rb"^base referer\b", re.IGNORECASE | re.MULTILINE)
_SERVER_SIDE_AREA = re.compile(r"rect\s+(\S+)\s+-?\d+,-?\d+\s+-?\d+,-?\d+", re.IGNORECASE)
_EDGE_ID = re.compile(r"edge\d+_(node\d+)_(node\d+)")
_NUMBERED_NODE = re.compile(r"node(\d{6})")
_COORDINATE = re.compile(r"-?\d{1,9}")
_PLAIN_NAME = re.compile(r"[\w.-]+", re.ASCII)
_ROOT_IDS = ("node1", "node000001")
# An edge stops about 14 pixels short of the node that its arrowhead touches, and meets the other.
_ARROW_PIXELS = 5


class MapParser:
    """Keeps the key of each link, as one run's maps repeat the same few links many times."""

    def __init__(self) -> None:
        self.saw_bare_areas = False
        self._keys: dict[str, str] = {}
        self._undocumented: set[str] = set()
        self._hrefs = etree.XPath("descendant::area/@href", smart_strings=False)

    def parse(self, label: str, stem: str, data: bytes) -> list[Drawing]:
        """The maps in a file: one, unless someone pasted several together."""
        lower = data.lower()
        if _MAP_START.search(lower):
            return list(self._wrapped(label, stem, data, lower))
        if area := _AREA_START.search(lower):
            if data.rfind(b"<") > data.rfind(b">") or b"</map" in lower:
                raise DamageError("cut off")
            self.saw_bare_areas = True
            drawing = Drawing(label, _stem_above(data[: area.start()], stem))
            return [self.fill(drawing, parse_html(data[area.start() :]))]
        if start := _SERVER_SIDE_START.search(data):
            drawing = Drawing(label, _stem_above(data[: start.start()], stem))
            hrefs = _server_side_links(data[start.end() :])
            self._link(drawing, hrefs)
            drawing.foreign = _shows_other_things(hrefs, {})
            return [drawing]
        raise DamageError("not an image map" if data else "empty")

    def _wrapped(self, label: str, stem: str, data: bytes, lower: bytes) -> Iterator[Drawing]:
        done, starts = 0, [found.start() for found in _MAP_START.finditer(lower)]
        for start, following in pairwise([*starts, len(data)]):
            end = lower.find(b"</map", start, following)
            element = _parse_map(data[start:end], lower[start:end]) if end >= 0 else None
            if element is None or _AREA_START.search(lower, done, start):
                raise DamageError("cut off")
            drawing = Drawing(label, _stem_above(data[done:start], stem if len(starts) == 1 else ""))
            if (name := element.get("id") or element.get("name")) != "G":
                drawing.root_path = name
                if name and _is_misnamed(drawing.stem, base_name(clean(name))):
                    drawing.stem = ""
            yield self.fill(drawing, element, has_edges=lower.find(b"poly", start, end) >= 0)
            done = end
        if _AREA_START.search(lower, done):
            raise DamageError("cut off")

    def fill(self, drawing: Drawing, element: Element, *, has_edges: bool = False) -> Drawing:
        """Add the areas below `element`. Only what the file name leaves open is looked at one by one."""
        hrefs = cast(list[str], self._hrefs(element))
        self._link(drawing, hrefs)
        if element.tag == "map" and (size := len(element)) > len(hrefs):
            drawing.size = size
        named = drawing.stem.endswith("__incl")
        if has_edges or not named:
            areas = {area.get("id", "").lower(): area for area in element.iter("area")}
            self._add_edges(drawing, areas, measure=not named)
            if not named:
                drawing.foreign = _shows_other_things(hrefs, areas)
        if not named or max(map(len, drawing.links), default=0) > names.HASH_PREFIX:
            for area in element.iterfind(".//area[@href]"):
                drawing.tooltips[self._keys[area.get("href", "")]] = area.get("title", "").replace("\\l", "")
        return drawing

    def _link(self, drawing: Drawing, hrefs: list[str]) -> None:
        for href in set(hrefs).difference(self._keys):
            self._keys[href] = names.link_key(href)
            if names.is_listing(href):
                self._undocumented.add(href)
        drawing.links = list(map(self._keys.__getitem__, hrefs))
        drawing.undocumented = not self._undocumented.isdisjoint(hrefs)

    def _add_edges(self, drawing: Drawing, areas: dict[str, Element], *, measure: bool) -> None:
        nodes = {name: area for name, area in areas.items() if name.startswith("node")}
        keys = {name: self._keys.get(area.get("href", "")) for name, area in nodes.items()}
        keys.update(dict.fromkeys(_ROOT_IDS, ROOT))
        edges, votes = [], []
        for name, area in areas.items():
            if (ends := _EDGE_ID.fullmatch(name)) and ends[1] in nodes and ends[2] in nodes:
                edges.append((keys[ends[1]], keys[ends[2]]))
                if measure and (vote := _arrow(area, nodes[ends[1]], nodes[ends[2]])):
                    votes.append(vote)
        drawing.edges, drawing.arrows = edges, majority(votes)
        if numbers := [int(found[1]) for name in nodes if (found := _NUMBERED_NODE.fullmatch(name))]:
            drawing.size = len(nodes)
            # From 1.9.7 nodes are numbered before they are cut. No gap proves nothing.
            drawing.truncated = max(numbers) > len(nodes) or None


def _parse_map(unclosed: bytes, lower: bytes) -> Element | None:
    """A map as Graphviz wrote it is XML, which lxml reads twice as fast as HTML."""
    same_case = all(unclosed.count(word) == lower.count(word) for word in (b"<area", b"href="))
    if same_case and unclosed.startswith(b"<map id="):
        with suppress(DamageError):
            return parse_xml(unclosed + b"</map>")
    return parse_html(unclosed).find(".//map")


def _is_misnamed(stem: str, name: str) -> bool:
    """Whether a map of the file `name` was saved as another file's, so that even its suffix means nothing.
    Versions differ in how they escape unusual characters, so only a plain name can tell."""
    if not stem.endswith("__incl") or "_8" not in stem or not _PLAIN_NAME.fullmatch(name):
        return False
    return name.lower().replace(".", "8").replace("_", "") not in stem.lower().replace("_", "")


def _stem_above(text: bytes, stem: str) -> str:
    """A line above a pasted map may give back the file name that was lost."""
    if not stem.endswith("__incl"):
        for word in reversed(text[-1000:].decode(errors="replace").split()):
            name = word.strip("\"'`:<>=").replace("\\", "/").rpartition("/")[2]
            if found := GRAPH_NAME.fullmatch(name):
                return found[1]
            if name.endswith(".map") and is_opaque(names.stem(name)):
                return names.stem(name)
    return stem


def _server_side_links(data: bytes) -> list[str]:
    lines = [line.strip() for line in data.decode().splitlines()]
    areas = [_SERVER_SIDE_AREA.fullmatch(line) for line in lines if line and not line.startswith("#")]
    if not all(areas):
        raise DamageError("cut off")
    return [area[1] for area in areas if area]


def _shows_other_things(hrefs: list[str], areas: dict[str, Element]) -> bool:
    """Calls link to anchors, directories link without `$`, and a class lies below its bases."""
    if hrefs:
        return any("#" in href or "$" not in href for href in hrefs)
    middles = {name: sum(_coordinates(area)[1::2]) for name, area in areas.items() if name.startswith("node")}
    top = min(middles.values(), default=0)
    return any(middles.get(name, top) > top for name in _ROOT_IDS)


def _coordinates(area: Element) -> list[int]:
    return list(map(int, _COORDINATE.findall(area.get("coords", ""))))


def _arrow(edge: Element, first: Element, second: Element) -> Direction | None:
    outline, boxes = _coordinates(edge), (_coordinates(first), _coordinates(second))
    points = list(zip(outline[::2], outline[1::2], strict=False))
    if not points or any(len(box) != 4 for box in boxes):
        return None
    at_first, at_second = (
        min(math.hypot(max(left - x, 0, x - right), max(top - y, 0, y - bottom)) for x, y in points)
        for left, top, right, bottom in boxes
    )
    if abs(at_first - at_second) < _ARROW_PIXELS:
        return None
    return Direction.INCLUDES if at_second > at_first else Direction.INCLUDED_BY
