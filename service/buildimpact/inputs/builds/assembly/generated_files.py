"""The files that a build writes and its units read. A change to one rebuilds units, and no diff shows it."""

from collections.abc import Iterable, Sequence

from buildimpact.inputs.builds.assembly.built_unit import BuiltUnit
from buildimpact.inputs.builds.build_graph import Build
from buildimpact.inputs.layout import OUTSIDE_BUILD, Layout
from buildimpact.inputs.named_files import text_of
from buildimpact.model.paths import base_name, below, joined

# Written when the build is configured, so no build step lies behind them.
_CONFIGURED = ("cmake_pch", "unity_", "config.h")


def generated_files(
    read: Iterable[str], units: Sequence[BuiltUnit], build: Build, layout: Layout
) -> dict[str, str]:
    """Of the snapshot paths in `read`, the generated ones, each with a hash of its content or ""."""
    folder = layout.private_build_dir
    # A guessed build folder that holds the sources is just where the makefile lies.
    sources_inside = (below(folder, unit.source) is not None for unit in units)
    if not build.folder.marked and 2 * sum(sources_inside) > len(units):
        folder = None
    prefix = layout.relative(f"{folder}/") if folder else None
    written = [*build.graph.producers, *(build.seconds if build.graph.steps is None else ())]
    built = {layout.relative(path) for path in written if not path.endswith(".o")}
    hashes = {}
    for path in read:
        if path in built or (prefix and path.startswith(prefix)):
            outside = below(OUTSIDE_BUILD, path)
            absolute = joined(folder, outside) if outside else joined(layout.root, path)
            member = build.member_at(absolute)
            hashes[path] = layout.fingerprint(text_of(member)) if member else ""
    if build.graph.steps is None:
        # Ninja's log names everything that a build step wrote.
        unknown = built & hashes.keys() if build.seconds else set(hashes)
        unknown -= set(map(layout.relative, build.graph.producers))
        build.warnings.add(
            "generated_not_followed",
            *(each for each in unknown if not base_name(each).startswith(_CONFIGURED)),
        )
    return hashes
