"""Choose the reader for an input, and finish what it read."""

from collections.abc import Sequence
from dataclasses import replace

from buildimpact.errors import InputError
from buildimpact.inputs import builds, doxygen, scan
from buildimpact.inputs.builds.ninja.joined_timings import join_timings
from buildimpact.inputs.compile_database import DATABASE_NAME, Compilation, read_compilations
from buildimpact.inputs.options import ReadOptions, ReadResult
from buildimpact.inputs.path_rules import apply_rules
from buildimpact.inputs.unit_list import limit_units
from buildimpact.model.codec.whole_snapshot import MAGIC, decode_snapshot
from buildimpact.model.paths import base_name
from buildimpact.model.snapshot import Snapshot
from buildimpact.repo_config import FILE_NAME
from buildimpact.schemas.report import Basis, examples
from buildimpact.sources.archive import ARCHIVE_ENDINGS
from buildimpact.sources.source import Member, Source

_WHAT_TO_GIVE = "Give a build folder, Doxygen's output (maps, XML or HTML), or a tree of C or C++ sources."


def detect(source: Source) -> Basis | None:
    """The most exact basis that the source offers. Contents are searched only when no name tells."""
    if builds.recognises(source, by_content=False):
        return "compiler"
    if doxygen.recognises(source, by_content=False):
        return "doxygen"
    if scan.recognises(source):
        return "scan"
    if builds.recognises(source, by_content=True):
        return "compiler"
    return "doxygen" if doxygen.recognises(source, by_content=True) else None


def read_source(source: Source, options: ReadOptions, basis: Basis | None = None) -> ReadResult:
    """Read whatever the source holds, as `basis` if that is given."""
    if (encoded := _encoded_snapshot(source, options)) is not None:
        result = ReadResult(encoded, "a saved snapshot")
        return finish(result, source, options, listed_units(source, options, encoded.basis))
    basis = basis or detect(source)
    if basis is None:
        raise _unrecognised(source)
    listed = listed_units(source, options, basis)
    if basis == "scan":
        return finish(scan.read(source, options, listed), source, options, None)
    result = builds.read(source, options) if basis == "compiler" else doxygen.read(source, options, listed)
    return finish(result, source, options, listed)


def packed_config(source: Source) -> Member | None:
    """The input's own .buildimpact.toml: at its top, or in the one folder that an archive wraps it in."""
    wrapper = next(iter(source), "").partition("/")[0] + "/"
    wrapped = wrapper + FILE_NAME in source and all(name.startswith(wrapper) for name in source)
    return source.get(wrapper + FILE_NAME if wrapped else FILE_NAME)


def listed_units(source: Source, options: ReadOptions, basis: Basis) -> Sequence[Compilation] | None:
    """`--units`, else a compile_commands.json at the top of the input. A build's reader finds its own."""
    member = options.units or (None if basis == "compiler" else source.get(DATABASE_NAME))
    return read_compilations(member, source, options) if member else None


def finish(
    result: ReadResult, source: Source, options: ReadOptions, listed: Sequence[Compilation] | None
) -> ReadResult:
    """Limit a snapshot to the `listed` units, join the source's timings to it, and enforce the limits."""
    snapshot = result.snapshot
    if listed is not None:
        snapshot = limit_units(snapshot, listed, replace(options, root=options.root or result.root))
    if snapshot.basis != "compiler":
        snapshot = join_timings(snapshot, source, options)
    snapshot.enforce(options.limits)
    return replace(result, snapshot=apply_rules(snapshot, options.rules))


def _encoded_snapshot(source: Source, options: ReadOptions) -> Snapshot | None:
    if len(source) != 1:
        return None
    [member] = source.values()
    data = member.read()
    return decode_snapshot(data, options.limits, member.label) if data.startswith(MAGIC) else None


def _unrecognised(source: Source) -> InputError:
    if not source:
        return InputError("the input holds no files", hint=_WHAT_TO_GIVE)
    labels = examples([member.label for member in source.values()])
    if any(base_name(name) in (DATABASE_NAME, ".ninja_log", "build.ninja") for name in source):
        return InputError(
            f"{labels}: nothing here says which headers each unit reads",
            hint="Add the build's .ninja_deps or depfiles, or give the checkout too so that it is scanned.",
        )
    if packed := [member.label for name, member in source.items() if name.lower().endswith(ARCHIVE_ENDINGS)]:
        return InputError(
            f"{examples(packed)}: an archive inside a folder or another archive is not opened",
            hint="Give that archive itself, or unpack it.",
        )
    if len(source) == 1 and not next(iter(source.values())).read().strip():
        return InputError(f"{labels}: the file is empty", hint=_WHAT_TO_GIVE)
    return InputError(f"{labels}: not an include map, a build record or a source file", hint=_WHAT_TO_GIVE)
