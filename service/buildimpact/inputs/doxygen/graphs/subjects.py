"""Whose graph a drawing is, and of which direction. Its file name says both, unless it is hashed,
a counter or lost."""

import posixpath
from collections import defaultdict
from collections.abc import Sequence

from buildimpact.inputs.doxygen import names
from buildimpact.inputs.doxygen.graphs.directions import infer_directions
from buildimpact.inputs.doxygen.graphs.drawing import Direction, Drawing
from buildimpact.model.paths import base_name, clean, is_c_family, suffixes

# Under SHORT_NAMES a file takes three numbers: its page, its include graph and its included-by graph.
_STEPS = {Direction.INCLUDES: 1, Direction.INCLUDED_BY: 2}


def place(drawings: Sequence[Drawing]) -> list[Drawing]:
    """Keep the include graphs, and set the `root` and `direction` of each where they can be known."""
    linked = set[str]().union(*(drawing.links for drawing in drawings))
    for drawing in drawings:
        if drawing.root is None:
            _place_by_name(drawing, linked)
    graphs = [drawing for drawing in drawings if drawing.direction or _shows_includes(drawing)]
    if all(graph.root and graph.direction for graph in graphs):
        return graphs
    keys = {graph.root for graph in graphs if graph.root}.union(*(graph.links for graph in graphs))
    counted = _place_by_counter(graphs, keys)
    _place_by_path([graph for graph in graphs if not graph.root and graph.root_path], keys)
    infer_directions([graph for graph in graphs if graph.root])
    for graph, number in counted:
        if graph.direction:
            graph.root = _counter_key(number - _STEPS[graph.direction])
    return graphs


def _place_by_name(drawing: Drawing, linked: set[str]) -> None:
    stem, name = drawing.stem, base_name(drawing.root_path or "")
    if stem.endswith(Direction.INCLUDES.value):
        # The include graph of a file called `x_dep` has the name of the included-by graph of `x`.
        spelled = names.decode(stem.removesuffix(Direction.INCLUDES.value))
        backwards = stem.endswith(Direction.INCLUDED_BY.value) and base_name(spelled).lower() != name.lower()
        drawing.direction = Direction.INCLUDED_BY if backwards else Direction.INCLUDES
        key = names.page_key(stem.removesuffix(drawing.direction.value))
        if key in linked or not drawing.root_path or _spells(key, clean(drawing.root_path)):
            drawing.root = key
    elif names.is_hashed(stem) and drawing.root_path:
        for key in names.spellings(drawing.root_path):
            for direction in Direction:
                if names.shorten(key + direction.value) == stem:
                    drawing.root, drawing.direction = names.page_key(names.shorten(key)), direction


def _spells(key: str, path: str) -> bool:
    """False once the file's name has gained a prefix or lost its capitals. Its id then gives the root."""
    spelled = names.decode(key)
    same_folders = "/" not in path or path.lower().endswith(spelled.lower())
    return not key.isascii() or (same_folders and base_name(spelled) == base_name(path))


def _shows_includes(drawing: Drawing) -> bool:
    if drawing.foreign:
        return False
    spelled = [name for key in drawing.links if (name := names.spelled_name(key.lstrip(names.EXTERNAL)))]
    if any(map(is_c_family, spelled)):
        return True
    if any(name.startswith(("class", "struct", "union", "interface", "group_", "dir")) for name in spelled):
        return False
    if drawing.root_path is None:
        return any(map(is_c_family, drawing.tooltips.values()))
    path = drawing.root_path
    return is_c_family(path) or ("/" in path and "<" not in path and "::" not in path)


def _counter_key(number: int) -> str:
    return f"a{number:05}"


def _place_by_counter(graphs: Sequence[Drawing], keys: set[str]) -> list[tuple[Drawing, int]]:
    """Place what the linked pages' numbers allow. Return the graphs that wait for a direction."""
    pages = {number for key in keys if (number := names.counter(key)) is not None}
    numbered = [(graph, n) for graph in graphs if not graph.root and (n := names.counter(graph.stem))]
    if any(number + step in pages for number in pages for step in _STEPS.values()):
        # Old versions number each thing when it is first used, so neighbours are unrelated.
        return []
    remainders = {number % 3 for number in pages}
    regular = len(remainders) == 1 and all(number % 3 not in remainders for _, number in numbered)
    waiting = []
    for graph, number in numbered:
        graph.root = graph.stem
        for direction, step in _STEPS.items():
            if number - step in pages or (regular and (number - step) % 3 in remainders):
                graph.root, graph.direction = _counter_key(number - step), direction
        if not graph.direction:
            waiting.append((graph, number))
    return waiting


class _KeyIndex:
    """Finds the key by which other graphs link to a path."""

    def __init__(self, keys: set[str], graphs: Sequence[Drawing]) -> None:
        self._keys = keys
        self._by_name: dict[str, list[str]] = defaultdict(list)
        self._by_prefix: dict[str, list[str]] = defaultdict(list)
        self._shared_names: set[str] = set()
        self._folders = {posixpath.dirname(clean(graph.root_path or "")) for graph in graphs}
        labels = {key: text for graph in graphs for key, text in (graph.captions or graph.tooltips).items()}
        for key in sorted(keys):
            self._by_prefix[key[: names.HASH_PREFIX]].append(key)
            if not key.startswith(names.EXTERNAL) and (name := names.spelled_name(key) or labels.get(key)):
                self._by_name[name.lower()].append(key)
                if "/" in name:
                    self._shared_names.add(base_name(name).lower())

    def find(self, path: str, stem: str) -> str | None:
        for name in sorted([*suffixes(path), *self._cut_names(path)], key=len, reverse=True):
            # With CASE_SENSE_NAMES=NO a file may take the spelling of another of its name.
            alike = self._by_name.get(name.lower(), [])
            exact = [key for key in alike if names.decode(key) == name or not names.spelled_name(key)]
            if found := exact or (alike if "/" in name else []):
                return found[0] if len(found) == 1 else None
        if len(path) * 4 >= names.HASHED_LENGTH:
            for key in map(names.shorten, names.spellings(path)):
                if key in self._keys:
                    return key
        same_start = self._by_prefix.get(stem[: names.HASH_PREFIX], []) if names.is_hashed(stem) else []
        return same_start[0] if len(same_start) == 1 else None

    def _cut_names(self, path: str) -> list[str]:
        """Some versions take `net` for a parent of `netif`: beside `net/x.h`, `netif/x.h` is `f/x.h`."""
        ends = range(1, path.rfind("/")) if self.is_shared(base_name(path)) else ()
        return [path[end + 1 :] for end in ends if path[:end] in self._folders]

    def is_shared(self, name: str) -> bool:
        return name.lower() in self._shared_names


def _place_by_path(graphs: Sequence[Drawing], keys: set[str]) -> None:
    index = _KeyIndex(keys, graphs)
    lacks_folders = all("/" not in (graph.root_path or "") for graph in graphs)
    claims = [(graph, clean(graph.root_path or "")) for graph in graphs]
    owners: dict[str, str] = {}
    # A key spells the path below the deepest folder that its namesakes share, so the shortest path owns it.
    for graph, path in sorted(claims, key=lambda claim: claim[1].count("/")):
        key = index.find(path, graph.stem)
        if lacks_folders and not names.is_hashed(graph.stem) and index.is_shared(path):
            continue
        if key and owners.setdefault(key, path) == path:
            graph.root = key
        else:
            graph.root = names.encode(path, fold_case=False)
