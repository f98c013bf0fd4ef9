"""How long each file takes to parse for its size: from its text or, better, from clang's traces."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain, starmap
from pathlib import Path
from posixpath import splitext

from buildimpact.inputs.checkout.file_paths import located
from buildimpact.inputs.checkout.system.assumed_macros import assumed_macros
from buildimpact.inputs.checkout.time_traces import Traces, read_traces
from buildimpact.inputs.options import ReadResult
from buildimpact.inputs.scan.conditions.expressions import UNKNOWN, evaluate
from buildimpact.inputs.scan.conditions.predefined import Predefined
from buildimpact.inputs.scan.parallel_lexing import in_processes
from buildimpact.model.snapshot import Snapshot

_COMMENT = re.compile(rb"/(?:/[^\n]*+|\*[^*]*+(?:\*++[^*/][^*]*+)*+(?:\*++/)?)")
_DIRECTIVE = re.compile(rb"#(?:[^\n\\]++|\\\r?\n?)*+")
_BRANCH = re.compile(rb"#[ \t]*+(ifdef|ifndef|if|elif|else|endif)\b((?:[^\n\\]++|\\\r?\n?)*+)")
_AS_CONDITION = {"if": "{}", "elif": "{}", "ifdef": "defined {}", "ifndef": "!defined {}", "else": "1"}
# Against a byte of code. Measured with gcc on C headers, some of which are nearly all comments or macros.
_DIRECTIVE_COST, _SKIPPED_COST = 0.25, 0.03
_BATCH_FILES = 2000


def with_parse_density(snapshot: Snapshot, tree: Path, result: ReadResult) -> Snapshot:
    if snapshot.system_cost != "known":
        return snapshot
    places = {path: located(path, tree, result.build_dir) for path in snapshot.size_bytes}
    files = {path: file for path, file in places.items() if os.access(file, os.R_OK)}
    macros = cache(assumed_macros)
    # Each file is read as its first unit reads it.
    readers = (snapshot.units[next(iter(snapshot.units_by_file.get(path, ())), 0)] for path in files)
    everything = [
        (file, macros(result.flags.get(unit.key), "unit" + splitext(unit.source)[1]))
        for file, unit in zip(files.values(), readers, strict=True)
    ]
    batches = [everything[start : start + _BATCH_FILES] for start in range(0, len(files), _BATCH_FILES)]
    found = in_processes(_densities, batches) if len(batches) > 2 else map(_densities, batches)
    density = dict(zip(files, chain.from_iterable(found), strict=True))
    snapshot = replace(snapshot, parse_density=density, known_reach=snapshot.reach)
    traces = read_traces(snapshot, result)
    return _traced(snapshot, traces) if traces else snapshot


def density_of(file: str, macros: Predefined) -> int:
    """The percentage of a file's bytes that are code, with a little for directives and what is skipped."""
    text = Path(file).read_bytes()
    uncommented = b"".join(_live_parts(_COMMENT.sub(b"", text), macros))
    written, code = (
        len(each.translate(None, b" \t\r\n")) for each in (uncommented, _DIRECTIVE.sub(b"", uncommented))
    )
    cost = code + _DIRECTIVE_COST * (written - code) + _SKIPPED_COST * (len(text) - written)
    return round(100 * cost / len(text)) if text else 0


def _live_parts(text: bytes, macros: Predefined) -> Iterator[bytes]:
    """All but the branches that these macros alone switch off, such as those for a later standard."""
    start, live = 0, True
    # For each open #if: whether the text around it is live, and whether a further branch may be.
    around: list[tuple[bool, bool]] = []
    for branch in _BRANCH.finditer(text):
        yield text[start : branch.start()] if live else b""
        start, word = branch.end(), branch[1].decode()
        if word.startswith("if"):
            around.append((live, live))
        if around:
            outer, possible = around.pop()
            if word == "endif":
                live = outer
                continue
            condition = _AS_CONDITION[word].format(
                branch[2].decode(errors="replace").replace("\\", " ").strip()
            )
            value = evaluate(condition, lambda name: macros.get(name, UNKNOWN)) if possible else False
            live = value is not False
            around.append((outer, possible and not value))
    yield text[start:] if live else b""


def _densities(files: Sequence[tuple[str, Predefined]]) -> list[int]:
    return list(starmap(density_of, files))


def _traced(snapshot: Snapshot, traces: Traces) -> Snapshot:
    """The traced headers share out their total weight anew, so they stay comparable with untraced ones."""
    sizes, density = snapshot.size_bytes, snapshot.parse_density
    sources = {unit.source for unit in snapshot.units}
    readings: Mapping[str, int] = {
        path: count
        for path, units in snapshot.units_by_file.items()
        if sizes.get(path) and path not in sources and (count := units.intersection_cardinality(traces.units))
    }
    weight = sum(sizes[path] * density.get(path, 0) * count for path, count in readings.items())
    seconds = sum(traces.header_seconds.get(path, 0) for path in readings)
    if not seconds:
        return snapshot
    measured = {
        # Two digits are all that the times are good for, and fewer changes are stored between builds.
        path: int(float(f"{traces.header_seconds.get(path, 0) / count * weight / seconds / sizes[path]:.2g}"))
        for path, count in readings.items()
    }
    return replace(
        snapshot,
        parse_density={**density, **measured},
        header_share=round(min(seconds / sum(traces.unit_seconds.values()), 1), 2),
        seconds=snapshot.seconds or {key: round(each, 3) for key, each in traces.unit_seconds.items()},
    )
