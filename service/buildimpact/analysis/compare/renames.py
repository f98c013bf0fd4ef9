"""Which files moved between two snapshots. A list made with `git diff --no-renames` does not say."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from itertools import chain

from buildimpact.model.paths import base_name
from buildimpact.model.snapshot import Snapshot
from buildimpact.model.system_files import without_system_files

# A rename usually rewrites the include guard, and often the names inside, so the size shifts.
_SIZE_SLACK_BYTES = 64
_SIZE_SLACK_SHARE = 0.25
# A file that gained more new headers than this says little about which replaced which.
_MAX_CHOICES = 20


def infer_renames(base: Snapshot, head: Snapshot, known: Mapping[str, str]) -> dict[str, str]:
    """Old path to new: those `known`, and those evident from the snapshots. In doubt, nothing moved."""
    renames = dict(known)
    if same_graph(base, head):
        return renames
    base, head = without_system_files(base), without_system_files(head)
    before, after = files_of(base), files_of(head)
    vanished, appeared = before - after - renames.keys(), after - before - set(renames.values())
    if not vanished or not appeared:
        return renames
    old, new = _Unmatched(base, vanished), _Unmatched(head, appeared)

    def settle(pairs: Iterable[tuple[str, str]]) -> None:
        for source, target in list(pairs):
            if source in vanished and target in appeared:
                renames[source] = target
                vanished.remove(source)
                appeared.remove(target)

    sources = {unit.key: unit.source for unit in head.units}
    settle((unit.source, sources[unit.key]) for unit in base.units if unit.key in sources)
    for depth in range(1, max((path.count("/") for path in vanished), default=0) + 2):
        pairs = _unique_pairs(old.by_suffix(depth), new.by_suffix(depth))
        settle(pair for pair in pairs if _moved(old, new, *pair))
    # The second round finds sources whose only neighbour is a header that the first round paired.
    for _ in range(2):
        pairs = _unique_pairs(old.by_place(lambda path: renames.get(path, path)), new.by_place(str))
        settle(pair for pair in pairs if _same_content(base, head, *pair))
        settle(pair for pair in _successors(old, new, renames) if _same_content(base, head, *pair))
    return renames


def same_graph(base: Snapshot, head: Snapshot) -> bool:
    """Whether units, includes and records are all the same. Closes neither graph."""
    return (base.units, base.includes, base.recorded) == (head.units, head.includes, head.recorded)


def files_of(snapshot: Snapshot) -> set[str]:
    """Every file that the snapshot names, read or not."""
    return set(
        chain(
            snapshot.includes,
            chain.from_iterable(snapshot.includes.values()),
            snapshot.size_bytes,
            snapshot.recorded or snapshot.entries,
        )
    )


class _Unmatched:
    """The files that only one snapshot has. `paths` shrinks as they are paired."""

    def __init__(self, snapshot: Snapshot, paths: set[str]) -> None:
        self.snapshot = snapshot
        self.paths = paths
        self.includers: dict[str, list[str]] = {path: [] for path in paths}
        for includer, targets in snapshot.includes.items():
            for target in paths.intersection(targets):
                self.includers[target].append(includer)

    def by_suffix(self, depth: int) -> dict[str, Hashable]:
        return {path: tuple(path.split("/")[-depth:]) for path in self.paths}

    def by_place(self, current: Callable[[str], str]) -> dict[str, Hashable]:
        """Each file's neighbours. Unmatched ones all look alike: a header and its source move together."""

        def names(paths: Iterable[str]) -> frozenset[str]:
            return frozenset("" if path in self.paths else current(path) for path in paths)

        includes = self.snapshot.includes
        places = {path: (names(self.includers[path]), names(includes.get(path, ()))) for path in self.paths}
        return {path: place for path, place in places.items() if any(place[0] | place[1])}

    def included_names(self, path: str) -> set[str]:
        return set(map(base_name, self.snapshot.includes.get(path, ())))

    def user_names(self, path: str) -> set[str]:
        """Its includers or, where the input has none, the sources that read it."""
        if self.snapshot.include_kind != "none":
            return set(map(base_name, self.includers[path]))
        units = self.snapshot.units
        return {base_name(units[position].source) for position in self.snapshot.units_by_file.get(path, ())}


def _unique_pairs(old: Mapping[str, Hashable], new: Mapping[str, Hashable]) -> list[tuple[str, str]]:
    """Pair the files whose key occurs exactly once on each side."""
    groups: dict[Hashable, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for side, keys in enumerate((old, new)):
        for path, key in keys.items():
            groups[key][side].append(path)
    return sorted((olds[0], news[0]) for olds, news in groups.values() if len(olds) == len(news) == 1)


def _successors(old: _Unmatched, new: _Unmatched, renames: Mapping[str, str]) -> list[tuple[str, str]]:
    """Headers renamed among other edits: most of their includers and includes are still the same."""
    offered: dict[str, list[str]] = defaultdict(list)
    for target in new.paths:
        for includer in new.includers[target]:
            offered[includer].append(target)
    fitting = []
    for source in old.paths:
        users = {renames.get(path, path) for path in old.includers[source]}
        included = {renames.get(path, path) for path in old.snapshot.includes.get(source, ())} - old.paths
        choices = (offered[user] for user in users if len(offered[user]) <= _MAX_CHOICES)
        fitting += [
            (source, target)
            for target in set(chain.from_iterable(choices))
            if _mostly_shared(users, set(new.includers[target]))
            and _mostly_shared(included, set(new.snapshot.includes.get(target, ())) - new.paths)
        ]
    claims = Counter(chain.from_iterable(fitting))
    return sorted(pair for pair in fitting if claims[pair[0]] == claims[pair[1]] == 1)


def _moved(old: _Unmatched, new: _Unmatched, source: str, target: str) -> bool:
    """Whether two files of one name are one file, perhaps edited on the way."""
    size = old.snapshot.size_bytes.get(source)
    included, now_included = old.included_names(source), new.included_names(target)
    return (
        (size is not None and size == new.snapshot.size_bytes.get(target))
        or _mostly_shared(included, now_included)
        or _mostly_shared(old.user_names(source), new.user_names(target))
        or not (included or now_included or old.user_names(source) or new.user_names(target))
    )


def _mostly_shared(one: set[str], other: set[str]) -> bool:
    return 2 * len(one & other) >= len(one | other) > 0


def _same_content(base: Snapshot, head: Snapshot, source: str, target: str) -> bool:
    """The same includers are not enough: swapping one header for another keeps those too."""
    size, now = base.size_bytes.get(source), head.size_bytes.get(target)
    includes_something = bool(base.includes.get(source))
    if size is None or now is None:
        return includes_something or base_name(source) == base_name(target)
    slack = _SIZE_SLACK_BYTES + size * _SIZE_SLACK_SHARE if includes_something else 0
    return abs(size - now) <= slack
