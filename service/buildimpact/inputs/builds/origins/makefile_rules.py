"""The steps that lead to what units read, from makefiles that list no build graph as CMake's do."""

import re
from collections.abc import Iterator, Sequence

from buildimpact.inputs.builds.assembly.built_unit import BuiltUnit, names_read
from buildimpact.inputs.builds.build_graph import Build, BuildStep, BuildStepKind, kind_of_command
from buildimpact.inputs.builds.make.makefile import Makefile
from buildimpact.inputs.compile_database import OBJECT_ENDINGS
from buildimpact.inputs.layout import INSTALLED
from buildimpact.model.paths import base_name, below, contains, joined, parent

# In Make's own order.
_NAMES = ("GNUmakefile", "makefile", "Makefile")
# The script that fills in autoconf's templates, and its mark that it has written a header.
_CONFIGURING = re.compile(r"config\.status|stamp-h\d*")


def makefile_steps(build: Build, units: Sequence[BuiltUnit]) -> list[BuildStep]:
    """Only the rules upstream of a unit are taken, so these are not all of the build's steps."""
    read = [
        joined(build.directory, name)
        for name in names_read(build.records, units)
        if not INSTALLED.match(name)
    ]
    # Automake fills in a folder's templates by that folder's own makefile, where nothing may be compiled.
    folders = (
        {parent(path) for path in read if contains(build.directory, path)} if build.folder.marked else set()
    )
    makefiles = list(_makefiles(build, {build.directory, *folders, *(unit.directory for unit in units)}))
    if not makefiles:
        return []
    owners = {path: each for each in makefiles for path in each.explicit}
    objects = {unit.output for unit in units}

    def step_for(path: str) -> BuildStep | None:
        nearest = (each for each in makefiles if path.startswith(each.directory + "/"))
        makefile = owners.get(path) or next(nearest, makefiles[-1])
        rule = makefile.rule_for(path)
        if not rule or not rule.prerequisites:
            return None
        if not rule.is_understood:
            if path not in objects and _kind(path, [], "") != "configure":
                build.warnings.add("generated_not_followed", below(build.directory, path) or path)
            return None
        inputs = list(map(makefile.path_of, rule.prerequisites))
        kind = _kind(path, inputs, makefile.variables.expand("\n".join(rule.recipe)))
        return BuildStep("compile" if path in objects else kind, [path], inputs)

    steps: dict[str, BuildStep | None] = {}
    pending = [*read, *filter(None, objects)]
    while pending:
        if (path := pending.pop()) not in steps:
            step = steps[path] = step_for(path)
            pending += step.inputs if step else ()
    for output in objects:
        # The records say what a unit reads. The rule adds what must be built for it, such as a module.
        if step := steps.get(output or ""):
            built = ((path, steps[path]) for path in step.inputs)
            step.inputs = [
                path for path, maker in built if path in objects or (maker and maker.kind != "configure")
            ]
    return [step for _, step in sorted(steps.items()) if step and step.inputs]


def _makefiles(build: Build, folders: set[str]) -> Iterator[Makefile]:
    """Those of these folders, the deepest first."""
    generated = (name.removeprefix(build.folder.home) for name in build.folder.record_files.get("qmake", ()))
    named = [joined(build.directory, name) for name in generated]
    for directory in sorted(folders, key=lambda each: (-len(each), each)):
        paths = [path for path in named if path == joined(directory, base_name(path))]
        texts = list(filter(None, map(build.text_at, paths or (joined(directory, name) for name in _NAMES))))
        for text in texts if paths else texts[:1]:
            yield Makefile(text, directory, build.text_at, build.exists)


def _kind(path: str, inputs: list[str], command: str) -> BuildStepKind:
    names = [base_name(each) for each in (path, *inputs)]
    if names[0].lower().startswith("makefile") or any(map(_CONFIGURING.fullmatch, names)):
        return "configure"
    return "link" if any(each.endswith(OBJECT_ENDINGS) for each in inputs) else kind_of_command(command)
