"""A build folder that is only configured. It has no records, but says what to scan and with which flags."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from buildimpact.inputs.builds.build_folder import LOG_NAME, MANIFEST_NAME, BuildFolder
from buildimpact.inputs.builds.build_graph import Build
from buildimpact.inputs.builds.discovery import configured_folders, find_folders
from buildimpact.inputs.builds.warnings import Warnings
from buildimpact.inputs.compile_database import Compilation, hash_commands, implied_layout
from buildimpact.inputs.layout import Layout, find_layout
from buildimpact.inputs.options import ReadOptions
from buildimpact.model.snapshot import Snapshot
from buildimpact.schemas.report import Notice
from buildimpact.sources.source import Source

_NOT_BUILT = Notice(
    "not_built",
    "Nothing is built yet, so the sources were scanned and the counts are estimates. "
    "For exact answers, pass --preprocess or build first.",
)


@dataclass(frozen=True)
class Unbuilt:
    tree: Path
    units: list[Compilation]
    build: Build
    notices: tuple[Notice, ...]

    def with_plan(self, scanned: Snapshot, root: str | None) -> Snapshot:
        """Add the steps, targets and tests, which the build tool's own files give before any build."""
        from buildimpact.inputs.builds.assembly.snapshot import snapshot_of
        from buildimpact.inputs.builds.assembly.units import find_units

        plan = snapshot_of(self.build, find_units(self.build), Layout(root, self.build.build_dir), "")
        if plan.positions.keys() != scanned.positions.keys():
            return scanned
        return replace(scanned, steps=plan.steps, targets=plan.targets, tests=plan.tests)


def find_unbuilt(source: Source, tree: Path | None, options: ReadOptions) -> Unbuilt | None:
    """None if the source holds records, if some will be made, or if the sources are not on this machine."""
    if options.preprocess or any(map(_may_be_built, find_folders(source))):
        return None
    # Imported here because it loads numpy, which a command that only scans may not need.
    from buildimpact.inputs.builds.assembly.freshness import check_plan
    from buildimpact.inputs.builds.loading import load_build

    build = load_build(configured_folders(source)[0], replace(options, root=None, build_dir=None), Warnings())
    optional = build.graph.optional()
    listed = [each for each in build.graph.compilations if each.output not in optional]
    if tree is None:
        if _lost_its_records(build):
            return None
        sources = (each.source for each in listed)
        root = find_layout(options, sources=sources, build_dir=build.directory, root=build.root).root
        if not (listed and root and os.path.isdir(root)):
            return None
        tree = Path(root)
    hashes = hash_commands((each.flags for each in listed), implied_layout(listed, options))
    units = [msgspec.structs.replace(each, command_hash=hashes.get(each.flags)) for each in listed]
    check_plan(build)
    outdated = (each for each in build.warnings.notices() if each.code == "plan_outdated")
    return Unbuilt(tree, units, build, (_NOT_BUILT, *outdated))


def _lost_its_records(build: Build) -> bool:
    """Ninja has run here, and not only its generators. Artifact uploaders often leave out hidden files."""
    if build.folder.get(LOG_NAME) and not build.folder.get(MANIFEST_NAME):
        return True
    return any(each.output in build.seconds for each in build.graph.compilations)


def _may_be_built(folder: BuildFolder) -> bool:
    """Configuring leaves empty lists under Make, and a log in each folder where FetchContent downloads."""
    if folder.home.endswith("-subbuild/"):
        return False
    lists = (folder.source[name] for name in folder.record_files.get("cmake_lists", ()))
    others = any(names for format_, names in folder.record_files.items() if format_ != "cmake_lists")
    return others or any(b".o" in member.read() for member in lists)
