"""Graphs as SVG (DOT_IMAGE_FORMAT=svg) and dot (DOT_CLEANUP=NO). Both hold edges and captions.

Nodes are named `NodeN`, and the root has the lowest number. One whose neighbours were cut is outlined in red.
"""

import math
import re
from dataclasses import dataclass

from buildimpact.inputs.doxygen import names
from buildimpact.inputs.doxygen.documented_files import DamageError
from buildimpact.inputs.doxygen.formats.markup import Element, parse_xml, words
from buildimpact.inputs.doxygen.graphs.drawing import ROOT, Direction, Drawing, majority

_XLINK = "{http://www.w3.org/1999/xlink}href"
_CUT_COLOURS = ("red", "orangered", "#ff0000", "#ff4500")
_QUOTED = r'"((?:[^"\\]|\\.)*)"'
_DOT_START = re.compile(rf"^digraph\s+(?:{_QUOTED}|G\b)", re.MULTILINE)
_DOT_STATEMENT = re.compile(r"^[ \t]*(Node\d+)(?: -> (Node\d+))? \[(.*)", re.MULTILINE)
_DOT_ATTRIBUTE = re.compile(rf"\b(\w{{1,20}})={_QUOTED}")
_POINT = re.compile(r"(-?\d{1,9}(?:\.\d{1,9})?),(-?\d{1,9}(?:\.\d{1,9})?)")


@dataclass(frozen=True)
class _Node:
    link: str | None
    caption: str
    outline: str | None


def is_picture(data: bytes) -> bool:
    return b"<svg" in data or (b"digraph " in data and b"<area" not in data)


def parse_picture(label: str, stem: str, data: bytes) -> Drawing:
    return _parse_svg(label, stem, data) if b"<svg" in data else _parse_dot(label, stem, data.decode())


def _parse_svg(label: str, stem: str, data: bytes) -> Drawing:
    drawing = Drawing(label, stem, "SVG graphs")
    nodes, edges, votes = {}, [], []
    for group in parse_xml(data).iter("{*}g"):
        title, kind = group.findtext("{*}title") or "", group.get("class")
        if kind == "graph":
            drawing.root_path = title
        elif kind == "node":
            links = [link.get(_XLINK) or link.get("href") for link in group.iter("{*}a")]
            outlines = [shape.get("stroke") for shape in group.iter("{*}polygon")]
            caption = "".join(map(words, group.iter("{*}text")))
            nodes[title] = _Node(next(filter(None, links), None), caption, outlines[-1] if outlines else None)
        elif kind == "edge":
            first, _, second = title.partition("->")
            edges.append((first, second))
            votes.extend(_arrow(group))
    drawing.arrows = majority(votes)
    return _fill(drawing, nodes, edges)


def _arrow(edge: Element) -> list[Direction]:
    """The line runs from the first node to the second, and the arrowhead sits at one of its ends."""
    line, head = (
        [(float(x), float(y)) for shape in edge.iter(tag) for x, y in _POINT.findall(shape.get(name, ""))]
        for tag, name in (("{*}path", "d"), ("{*}polygon", "points"))
    )
    if not line or not head:
        return []
    at_end = math.dist(line[-1], head[0]) < math.dist(line[0], head[0])
    return [Direction.INCLUDES if at_end else Direction.INCLUDED_BY]


def _parse_dot(label: str, stem: str, text: str) -> Drawing:
    start = _DOT_START.search(text)
    if not start or not text.endswith("}"):
        raise DamageError("cut off")
    drawing = Drawing(label, stem, "dot graphs", _unquote(start[1] or ""))
    nodes, edges, votes = {}, [], []
    for first, second, rest in _DOT_STATEMENT.findall(text):
        attributes = dict(_DOT_ATTRIBUTE.findall(rest))
        if second:
            edges.append((first, second))
            votes.append(Direction.INCLUDED_BY if attributes.get("dir") == "back" else Direction.INCLUDES)
        else:
            caption = _unquote(attributes.get("label", ""))
            nodes[first] = _Node(attributes.get("URL"), caption, attributes.get("color"))
    drawing.arrows = majority(votes)
    return _fill(drawing, nodes, edges)


def _unquote(text: str) -> str:
    return re.sub(r"\\(.)", lambda escape: "" if escape[1] == "l" else escape[1], text)


def _fill(drawing: Drawing, nodes: dict[str, _Node], edges: list[tuple[str, str]]) -> Drawing:
    if not nodes:
        raise DamageError("holds no graph")
    # Some versions count from 0, and some across all graphs.
    root = min(nodes, key=lambda name: (len(name), name))
    if drawing.root_path in ("", "G", None):
        drawing.root_path = nodes[root].caption
    links = {name: node.link for name, node in nodes.items() if node.link}
    keys = {name: names.link_key(link) for name, link in links.items()}
    drawing.links = list(keys.values())
    drawing.captions = {key: nodes[name].caption for name, key in keys.items()}
    keys[root] = ROOT
    drawing.edges = [(keys.get(first), keys.get(second)) for first, second in edges]
    drawing.size = len(nodes)
    drawing.truncated = any(node.outline in _CUT_COLOURS for node in nodes.values())
    drawing.undocumented = any(map(names.is_listing, links.values()))
    drawing.foreign = root in links or any("#" in link for link in links.values())
    return drawing
