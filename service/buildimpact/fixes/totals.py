"""A build's pairs and bytes, counted as a report counts them."""

import os
from collections.abc import Iterator, Mapping, Sequence
from functools import cache

from buildimpact.fixes.patch import EditedFile
from buildimpact.fixes.project.ownership import Ownership
from buildimpact.fixes.project.survey import Unit
from buildimpact.model.closure import reached_from
from buildimpact.schemas.fix import Totals


class Tally:
    """`inputs` holds, for each file that the builds write, the files that its step depends on."""

    def __init__(self, ownership: Ownership, inputs: Mapping[str, Sequence[str]]) -> None:
        self._ownership = ownership
        self._real = cache(os.path.realpath)
        self._inputs = {self._real(path): [*map(self._real, each)] for path, each in inputs.items()}

    def totals(self, reads: Mapping[Unit, frozenset[str]], edited: Sequence[EditedFile] = ()) -> Totals:
        """`reads` holds the files that a compiler listed for each unit."""
        ownership, new_sizes = self._ownership, {each.path: len(each.after) for each in edited}

        @cache
        def weight(path: str) -> tuple[int, int]:
            if ownership.is_excluded(path) or not os.path.isfile(path):
                return 0, 0
            return ownership.holds(path), new_sizes.get(ownership.name(path), os.path.getsize(path))

        by_output = {self._real(unit.command.output or unit.source): each for unit, each in reads.items()}
        weights = [
            weight(path)
            for unit, listed in reads.items()
            if not ownership.is_excluded(unit.source)
            for path in listed.union(self._indirect(unit, listed, by_output))
        ]
        return Totals(sum(pairs for pairs, _ in weights), sum(size for _, size in weights))

    def _indirect(
        self, unit: Unit, listed: frozenset[str], by_output: Mapping[str, frozenset[str]]
    ) -> Iterator[str]:
        """The source of its precompiled header, and what the generators of its files are made from."""

        def inputs_of(path: str) -> list[str]:
            compiled = filter(self._ownership.holds, by_output.get(path, ()))
            return [*self._inputs.get(path, ()), *compiled]

        declared = self._inputs.get(self._real(unit.command.output or ""), ())
        upstream = reached_from([*declared, *(listed & self._inputs.keys())], inputs_of)
        yield from (path for path in upstream if path not in self._inputs and path not in by_output)
        yield from filter(None, [unit.pch_source])
