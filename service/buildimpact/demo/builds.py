"""What `push` would send from a build of the sample project. The demo itself needs no compiler."""

from dataclasses import replace
from functools import cache

import msgspec

from buildimpact.demo.commits import SAMPLE, VARIANTS
from buildimpact.inputs.scan.lexing import lex
from buildimpact.model.codec.whole_snapshot import encode_snapshot
from buildimpact.model.paths import is_source
from buildimpact.model.records import units_of
from buildimpact.model.snapshot import Snapshot

_LIBRARY = "/usr/include/c++/12/"


class _Part(msgspec.Struct):
    """The library's files that the same of its headers bring, as one file."""

    path: str
    size_bytes: int
    brought_by: list[str]


class _Recording(msgspec.Struct):
    # By source: its compile time, and the bytes that it then parsed.
    units: dict[str, tuple[float, int]]
    parts: list[_Part]


@cache
def _recording() -> _Recording:
    return msgspec.toml.decode((SAMPLE / "build.toml").read_bytes(), type=_Recording)


def pushed(files: dict[str, str], variant: str) -> bytes:
    return encode_snapshot(built(files, variant))


def built(files: dict[str, str], variant: str) -> Snapshot:
    """A unit's time is the recorded one, scaled by how much it parses at this commit."""
    recording = _recording()
    lexed = {path: lex(text.encode()) for path, text in files.items()}
    includes = {
        path: tuple((_LIBRARY if each[0] == "<" else "include/") + each[1:] for each in file.spellings)
        for path, file in lexed.items()
    }
    names = {_LIBRARY + name: f"<{name}>" for part in recording.parts for name in part.brought_by}
    for path, name in names.items():
        includes[path] = tuple(
            p.path for p in recording.parts if name[1:-1] in p.brought_by and p.path != path
        )
    sizes = {path: file.size_bytes for path, file in lexed.items()}
    sizes |= {part.path: part.size_bytes for part in recording.parts}
    sources = sorted(path for path in files if is_source(path) and not path.startswith(VARIANTS[variant]))
    graph = Snapshot("compiler", units_of(sources), include_kind="direct", includes=includes)
    read = graph.units_by_file

    def seconds(position: int, source: str) -> float:
        recorded, parsed = recording.units[source]
        return round(
            recorded * sum(sizes[path] for path, units in read.items() if position in units) / parsed, 3
        )

    return replace(
        graph,
        recorded=read,
        includes={path: targets for path, targets in includes.items() if targets and path in read},
        lines={
            path: tuple((line,) for line in file.lines)
            for path, file in lexed.items()
            if file.lines and path in read
        },
        size_bytes={path: sizes[path] for path in read},
        system_names={path: name for path, name in names.items() if path in read},
        system_cost="known",
        system_ranked=False,
        seconds={source: seconds(position, source) for position, source in enumerate(sources)},
    )
