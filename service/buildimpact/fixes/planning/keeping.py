"""The includes that stay whatever they cost, because of how or where they are written."""

import os

from buildimpact.fixes.planning.graph import Graph, Link, nodes_in
from buildimpact.fixes.planning.symbols import Symbols
from buildimpact.fixes.project.files import File
from buildimpact.fixes.text.outline import UNCONDITIONAL, IncludeLine
from buildimpact.fixes.text.standard_names import IMPLICIT_HEADERS
from buildimpact.model.paths import base_name

_COMPANION_ENDINGS = ("_test", "_unittest", "-test", "Test", "-inl", "_inl", "_impl", "_p")


def _stem(path: str) -> str:
    stem = os.path.splitext(base_name(path))[0]
    return next((stem.removesuffix(each) for each in _COMPANION_ENDINGS if stem.endswith(each)), stem).lower()


def is_own_header(file: File, target: File | None) -> bool:
    return target is not None and _stem(file.path) == _stem(target.path)


def why_kept(graph: Graph, symbols: Symbols, node: int, include: IncludeLine, link: Link) -> str | None:
    """A sentence without its full stop, or None if the include may go."""
    file, target = graph.files[node], graph.files.get(link.targets[0])
    if file.fixed:
        return f"{file.name} {file.fixed}"
    if include.marked:
        return "A comment asks tools to leave it"
    if include.branch != UNCONDITIONAL:
        return "It is under a condition, so another configuration may need it"
    if link.branch != UNCONDITIONAL:
        return "It may lead to another file in another configuration"
    if include.after_code:
        return "It comes after code, so its place may matter"
    if include.spelling in IMPLICIT_HEADERS:
        return "Code can depend on this header without naming anything in it"
    if is_own_header(file, target):
        return "It is the file's own header"
    if target and (target.is_textual or target.generated):
        return f"{target.name} is {'generated' if target.generated else 'included as text'}"
    if "IWYU pragma: always_keep" in (target.text if target else ""):
        return "A comment in the header asks tools to leave it"
    if file.installed and not file.outline.code:
        return f"{file.name} is installed, and exists to include other files"
    return _why_steered(graph, symbols, file, include, link)


def _why_steered(graph: Graph, symbols: Symbols, file: File, include: IncludeLine, link: Link) -> str | None:
    reached = [graph.files[each] for each in nodes_in(graph.through(link)) if each in graph.files]
    for line, macro in file.outline.settings.items():
        if line > include.line:
            break
        if not macro:
            return f"The #pragma on line {line} may be meant for it"
        if any(macro in each.uses.names or macro in each.tested for each in reached):
            return f"`{macro}` on line {line} changes what it means"
        if macro == "NDEBUG" or (symbols.is_switch(macro) and not macro.startswith("_")):
            return f"`{macro}` on line {line} may change what it means"
    return None
