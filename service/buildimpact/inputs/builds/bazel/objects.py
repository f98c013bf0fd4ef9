"""Which objects a Bazel build has. The files of a source that left its target stay in the output tree."""

import os
import re
from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

from buildimpact.inputs.builds.bazel.actions import COMPILING, Action
from buildimpact.inputs.builds.bazel.output_tree import OutputTree, is_for_tools
from buildimpact.inputs.builds.bazel.places import Places, label_of
from buildimpact.inputs.builds.build_graph import Build
from buildimpact.inputs.builds.make.syntax import rules
from buildimpact.inputs.builds.records import Ids
from buildimpact.inputs.named_files import ends_within_name, text_of
from buildimpact.model.paths import base_name, clean, is_source

_PLAIN_ASSEMBLER = (".s", ".asm")


class Compiled(NamedTuple):
    """Paths start at the execution root. Where no record names the source, the object stands for it."""

    source: str
    label: str | None
    # What it read, as positions in the build's names. None without a depfile.
    inputs: "Ids | None"
    arguments: Sequence[str] = ()


def recorded_objects(build: Build, tree: OutputTree, place: Places) -> dict[str, Compiled]:
    """By object, what its depfile says."""
    found = {}
    for name, member in tree.files.items():
        if name.endswith(".d") and "/_objs/" in name:
            text = text_of(member)
            _, read = next(rules(text), ([], []))
            if not read or text.rstrip().endswith("\\") or ends_within_name(text):
                build.warnings.add("records_damaged", member.label)
            # Bazel also parses headers by themselves, to check them.
            if source := next(filter(is_source, read), None):
                output = name.removesuffix(".d") + ".o"
                found[output] = Compiled(clean(source), label_of(output), build.records.ids(map(place, read)))
    return found


def queried_objects(
    actions: Sequence[Action], recorded: Mapping[str, Compiled], tree: OutputTree, linked: set[str]
) -> dict[str, Compiled]:
    """The action graph also holds what no build asks for, such as objects for a shared library."""
    planned = {}
    for action in actions:
        output = next((path for path in action.outputs if path.endswith(".o")), None)
        if action.mnemonic in COMPILING and output and "-c" in action.arguments[:-1]:
            source = action.arguments[action.arguments.index("-c") + 1]
            inputs = recorded[output].inputs if output in recorded else None
            planned[output] = Compiled(source, action.label, inputs, action.arguments)
    wanted = {
        output: each
        for output, each in planned.items()
        if output in recorded or output in linked or output in tree.files
    }
    built = {(each.label, each.source) for output, each in wanted.items() if not _is_for_tools(output)}
    for output, each in planned.items():
        if (
            (each.label or "").startswith("//")
            and not _is_for_tools(output)
            and (each.label, each.source) not in built
        ):
            built.add((each.label, each.source))
            wanted[output] = each
    return wanted


def unqueried_targets(
    objects: Mapping[str, Compiled], recorded: Mapping[str, Compiled], tree: OutputTree, place: Places
) -> set[str]:
    """The built targets that the action graph lacks, with their sources: the query may be too narrow."""
    labels, sources = {each.label for each in objects.values()}, {each.source for each in objects.values()}
    return {
        each.label
        for each in recorded.values()
        if each.label and each.label not in labels and each.source not in sources
        if not (tree.execution_root and _is_deleted(each.source, place))
    }


def evident_objects(
    recorded: Mapping[str, Compiled], tree: OutputTree, linked: set[str], place: Places
) -> dict[str, Compiled]:
    """Without the action graph, the links tell which of a target's objects are still in use."""
    linked_targets = {_target(output) for output in linked}
    present = {name for name in tree.files if name.endswith(".o") and "/_objs/" in name}
    assembler = cache(_plain_assembler)
    found: dict[tuple[str, str | None, str, bool], tuple[str, Compiled]] = {}
    # If one source has two objects, it had a namesake once: the object in a numbered folder is the older.
    for output in sorted({*recorded, *present, *linked}, key=lambda path: (-len(path), path)):
        if output not in linked and _target(output) in linked_targets:
            continue
        each = recorded.get(output)
        if each is None:
            package = output.partition("/bin/")[2].partition("_objs/")[0]
            stem = re.sub(r"(?:\.pic)?\.o$", "", base_name(output))
            source = assembler(place(package or ".")).get(stem) if tree.execution_root else None
            each = Compiled(package + source if source else output, label_of(output), None)
        elif tree.execution_root and _is_deleted(each.source, place):
            continue
        found[*_target(output), each.source, output.endswith(".pic.o")] = output, each
    return dict(found.values())


def plain_assembler_among(objects: Mapping[str, Compiled]) -> list[str]:
    return [each.source for each in objects.values() if each.source.endswith(_PLAIN_ASSEMBLER)]


def _is_for_tools(output: str) -> bool:
    return is_for_tools(output.split("/")[1])


def _target(output: str) -> tuple[str, str | None]:
    return output.split("/")[1], label_of(output)


def _is_deleted(source: str, place: Places) -> bool:
    """A generated source need not have been downloaded from the cache."""
    return not source.startswith("bazel-out/") and not os.path.exists(place(source))


def _plain_assembler(package: str) -> dict[str, str]:
    """By stem, the sources in a package that are not preprocessed, and so never have a depfile."""
    return {
        name.rpartition(".")[0]: os.path.relpath(os.path.join(folder, name), package)
        for folder, _, names in os.walk(package)
        for name in names
        if name.endswith(_PLAIN_ASSEMBLER)
    }
