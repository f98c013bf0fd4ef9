"""What a graph's files reach, and the fewest edges that reach the same."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import cast

from pyroaring import BitMap

from buildimpact.model.closure import Includes, components

Edges = Mapping[str, Collection[str]]


def _walk(edges: Edges) -> Iterator[tuple[list[str], Sequence[str], BitMap]]:
    """Yield each cycle or single file after all that it includes, with the targets that no other target
    leads to, and with the positions of all that it reaches, its own among them."""
    groups = components(cast(Includes, edges), sorted(edges))
    order = [path for group in groups for path in sorted(group)]
    position = {path: number for number, path in enumerate(order)}
    reach: dict[str, BitMap] = {}
    for group in reversed(groups):
        reached = BitMap(map(position.__getitem__, group))
        open_targets = BitMap([position[target] for path in group for target in edges.get(path, ())])
        needed = []
        # Includers come first in `order`, so no later target can lead to the first open one.
        while open_targets := open_targets - reached:
            needed.append(order[open_targets.min()])
            reached |= reach[needed[-1]]
        reach.update(dict.fromkeys(group, reached))
        yield group, needed, reached


def reach_counts(edges: Edges) -> dict[str, int]:
    """How many other files each file reaches."""
    return {path: len(reached) - 1 for group, _, reached in _walk(edges) for path in group}


def fewest_edges(edges: Edges) -> dict[str, tuple[str, ...]]:
    """The transitive reduction. A cycle becomes a ring, which each outgoing edge leaves once."""
    kept: dict[str, list[str]] = {}
    for group, needed, _ in _walk(edges):
        ring = sorted(group)
        for path, following in zip(ring, ring[1:] + ring[:1], strict=True):
            kept[path] = [following] if following != path else []
        owners = (
            {target: path for path in reversed(ring) for target in edges.get(path, ())} if ring[1:] else {}
        )
        for target in needed:
            kept[owners.get(target, ring[0])].append(target)
    return {path: tuple(sorted(targets)) for path, targets in sorted(kept.items())}
