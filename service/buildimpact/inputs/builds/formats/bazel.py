"""Bazel's output tree: depfiles in `PACKAGE/_objs/TARGET`, and any action graph and timings beside it.

Actions run in an execution root that mirrors the workspace, so that stands for the build's directory.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from buildimpact.errors import InputError
from buildimpact.inputs.builds.bazel import durations
from buildimpact.inputs.builds.bazel.actions import (
    AQUERY,
    Action,
    linking_actions,
    queried_actions,
    starts_like_aquery,
)
from buildimpact.inputs.builds.bazel.build_graph import (
    add_generated_files,
    add_steps,
    unexplained_inputs,
    virtual_links,
)
from buildimpact.inputs.builds.bazel.objects import (
    Compiled,
    evident_objects,
    plain_assembler_among,
    queried_objects,
    recorded_objects,
    unqueried_targets,
)
from buildimpact.inputs.builds.bazel.output_tree import OutputTree, last_built, read_output_tree, workspace_of
from buildimpact.inputs.builds.bazel.places import Places
from buildimpact.inputs.builds.build_graph import Build, BuildGraph
from buildimpact.inputs.builds.formats.record_format import RecordFormat
from buildimpact.inputs.builds.records import Record
from buildimpact.inputs.compile_database import compilation_of
from buildimpact.inputs.layout import UNKNOWN_ROOT
from buildimpact.inputs.named_files import check_lengths, head_of
from buildimpact.sources.source import Member
from buildimpact.toolchain.command_line import CommandParser

_KEEP_RECORDS = (
    "A cache hit leaves no depfile, and neither does a failed compilation. Build every target with "
    "--noexperimental_inmemory_dotd_files --remote_download_regex='.*[.]d'."
)
_ADD_GRAPH = f"give the result of `{AQUERY}`, run with the build's flags, as a further input."
_ADVICE = {
    "units_without_records": _KEEP_RECORDS,
    "generated_not_followed": f"A change to their inputs rebuilds more than is shown; {_ADD_GRAPH}",
    "assembler_not_followed": f"Any header that their target can see rebuilds them too; {_ADD_GRAPH}",
    "links_unresolved": f"Run buildimpact where Bazel built, or {_ADD_GRAPH}",
    "records_ignored": "If they are still built, query them too; if not, run `bazel clean`.",
    "root_unknown": "If one is a local repository in the workspace, run buildimpact where Bazel built.",
}


def _read(build: Build, names: Sequence[str]) -> None:
    if (tree := read_output_tree(build, names)) is None:
        raise _no_records()
    root = workspace_of(tree.execution_root) if tree.execution_root else build.options.root
    build.root, build.directory = root, root or UNKNOWN_ROOT
    build.ran_here = tree.execution_root is not None
    build.options = replace(build.options, build_dir=f"{build.directory}/bazel-out/{tree.configuration}/bin")
    build.warnings.advise(**_ADVICE)

    queried = _action_graph(build, tree)
    place = Places(build, tree.execution_root, virtual_links(queried))
    links = list(linking_actions(tree.files))
    linked = {path for link in links for path in link.inputs if path.endswith(".o") and "/_objs/" in path}
    recorded = recorded_objects(build, tree, place)
    check_lengths([*build.records.names, *linked], build.options.limits, "Bazel's records")
    if queried:
        objects = queried_objects(queried, recorded, tree, linked)
        build.warnings.add("records_ignored", *unqueried_targets(objects, recorded, tree, place))
    else:
        objects = evident_objects(recorded, tree, linked, place)
        build.warnings.add("assembler_not_followed", *plain_assembler_among(objects))
    _add_compilations(build, objects, tree, place)
    if not build.records.entries:
        raise _no_records()
    add_steps(build, queried or links, objects, place)
    _warn_of_unknown_files(build, tree)

    sources = {output: each.source for output, each in objects.items()}
    seconds = durations.profiled_seconds(_given(build, durations.starts_like_profile), tree, sources)
    if log := _given(build, durations.starts_like_execution_log):
        seconds |= durations.logged_seconds(log)
    build.seconds = {place(output): each for output, each in seconds.items()}


def _no_records() -> InputError:
    return InputError("Bazel's output holds no depfile of a C or C++ compilation", hint=_KEEP_RECORDS)


def _given(build: Build, starts_like: Callable[[str], bool]) -> Member | None:
    """A file that was given beside the output tree, under any name."""
    near_top = (member for name, member in build.folder.source.items() if name.count("/") < 2)
    return next((member for member in near_top if starts_like(head_of(member))), None)


def _action_graph(build: Build, tree: OutputTree) -> list[Action]:
    """Empty if none was given. One of another build would rule out units that exist, so it is refused."""
    if (member := _given(build, starts_like_aquery)) is None:
        return []
    actions = queried_actions(member, build.options.limits.path_length)
    hint = f"Run this with the flags of the build: {AQUERY}"
    if not any(
        output.startswith(f"bazel-out/{tree.configuration}") for each in actions for output in each.outputs
    ):
        raise InputError(f"{member.label}: no action is of the configuration {tree.configuration}", hint=hint)
    if missing := unexplained_inputs(actions):
        raise InputError(f"{member.label}: it lacks the action that makes {min(missing)}", hint=hint)
    return actions


def _add_compilations(build: Build, objects: Mapping[str, Compiled], tree: OutputTree, place: Places) -> None:
    parser = CommandParser(lambda _path: None)
    # Bazel compares contents, so an object that is older than its source may well be up to date.
    built_at = last_built(tree.execution_root) if tree.execution_root else 0
    build.graph = BuildGraph([], "tool")
    for name, each in objects.items():
        source, output = place(each.source), place(name)
        words = [word for word in each.arguments if not word.startswith("-frandom-seed=")]
        flags = parser.parse(words, build.directory, each.source)[0] if words else None
        build.graph.compilations.append(compilation_of(source, output, build.directory, flags))
        if each.inputs is not None:
            build.records.entries.append(Record(output, each.inputs, source, built_at=built_at))


def _warn_of_unknown_files(build: Build, tree: OutputTree) -> None:
    for path in add_generated_files(build):
        build.warnings.add(
            "links_unresolved" if "/_virtual_includes/" in path else "generated_not_followed", path
        )
    if not tree.execution_root:
        found = (re.search(r"/execroot/_main/(external/[^/]+)", name) for name in build.records.names)
        build.warnings.add("root_unknown", *(match[1] for match in found if match))


BAZEL = RecordFormat(
    "bazel",
    "Bazel's depfiles",
    _read,
    lambda head: head.startswith("bazel-out/") or "\nbazel-out/" in head,
    # A build that came wholly from a cache has only objects or the parameters of its links.
    endings=(".d", ".pic.o", ".params"),
    claims=lambda name: "/_objs/" in f"/{name}" or name.endswith(".params"),
    certain_endings=(".pic.o",),
    beside_objects=True,
    describe=lambda _build: None,
)
