"""The steps and tests among Bazel's actions."""

from collections.abc import Iterable, Mapping, Sequence

from buildimpact.inputs.builds.bazel.actions import COMPILING, Action
from buildimpact.inputs.builds.bazel.objects import Compiled
from buildimpact.inputs.builds.bazel.places import Places
from buildimpact.inputs.builds.build_graph import Build, BuildStep, BuildStepKind
from buildimpact.inputs.builds.testing.declared import DeclaredTest
from buildimpact.model.closure import reached_from
from buildimpact.model.paths import parent

_KINDS: dict[str, BuildStepKind] = {
    **dict.fromkeys(("CppLink", "CppArchive", "ObjcLink"), "link"),
    **dict.fromkeys(("Symlink", "SolibSymlink", "ExecutableSymlink"), "copy"),
    # These stand for all the files that a program needs when it runs.
    **dict.fromkeys(("Middleman", "RunfilesTree"), "alias"),
}
# Their outputs hold only names, or are made only on request.
_BOOKKEEPING = (
    "SourceSymlinkManifest",
    "RepoMappingManifest",
    "SymlinkTree",
    "CcStrip",
    "TranslateBuildInfo",
)


def virtual_links(actions: Iterable[Action]) -> dict[str, str]:
    """The file behind each link in `_virtual_includes` and `_virtual_imports`."""
    return {
        action.outputs[0]: action.inputs[0]
        for action in actions
        if action.mnemonic == "Symlink" and "/_virtual_" in action.outputs[0] and action.inputs
    }


def unexplained_inputs(actions: Sequence[Action]) -> set[str]:
    """Outputs that these actions read and none of them writes, as when the query left out dependencies."""
    written = {output for action in actions for output in action.outputs}
    read = {path for action in actions for path in action.inputs}
    return {path for path in read - written if _is_output(path) and "/bin/" in path}


def add_steps(
    build: Build, actions: Sequence[Action], objects: Mapping[str, Compiled], place: Places
) -> None:
    """`objects` are the build's compilations, by their outputs."""
    links = virtual_links(actions)
    kept = [action for action in actions if _is_step(action) and action.outputs[0] not in links]
    known = {*objects, *links, *(output for action in kept for output in action.outputs)}

    def inputs(action: Action) -> list[str]:
        return [place(path) for path in action.inputs if path in known or not _is_output(path)]

    steps = [
        BuildStep(
            _KINDS.get(each.mnemonic, "generate"),
            list(map(place, each.outputs)),
            inputs(each),
            [],
            each.label,
        )
        for each in kept
    ]
    # Plain assembler has no depfile, so Bazel runs it again for any header that its target can see.
    declared = {output: each for each in actions if each.mnemonic in COMPILING for output in each.outputs}
    for output, compiled in objects.items():
        own = inputs(declared[output]) if output in declared else []
        further = [path for path in own if path != place(compiled.source)]
        steps.append(BuildStep("compile", [place(output)], further, target=compiled.label))
    build.graph.steps = steps
    runfiles = {step.outputs[0]: step.inputs for step in steps if step.kind == "alias"}
    for action in actions:
        if action.mnemonic == "TestRunner" and action.label:
            needed = reached_from(inputs(action), lambda path: runfiles.get(path, ()))
            test = build.graph.tests.setdefault(action.label, DeclaredTest(build.directory, sealed=True))
            test.mentions += sorted(needed - runfiles.keys())


def add_generated_files(build: Build) -> list[str]:
    """Give a step to each generated file that a unit reads, and return those whose inputs stay unknown."""
    steps = build.graph.steps = build.graph.steps or []
    makers = {output: step for step in steps for output in step.outputs}
    top = f"{build.directory}/bazel-out/"
    read = {build.records.names[at] for at in _ids_read(build)}
    unknown = []
    for path in sorted(path for path in read - makers.keys() if path.startswith(top)):
        # An action may declare a whole folder as its output.
        folders = reached_from([parent(path)], lambda folder: [parent(folder)])
        if maker := next((makers[folder] for folder in folders if folder in makers), None):
            maker.outputs.append(path)
        else:
            steps.append(BuildStep("generate", [path], []))
            unknown.append(path.removeprefix(f"{build.directory}/"))
    return unknown


def _ids_read(build: Build) -> set[int]:
    return set().union(*(record.inputs.tolist() for record in build.records.entries))


def _is_output(path: str) -> bool:
    return path.startswith("bazel-out/")


def _is_step(action: Action) -> bool:
    is_own = not (action.label or "").startswith("@bazel_tools//")
    is_bookkeeping = action.mnemonic in _BOOKKEEPING or action.outputs[0].endswith((".params", ".cppmap"))
    return is_own and not is_bookkeeping and action.mnemonic not in (*COMPILING, "TestRunner")
