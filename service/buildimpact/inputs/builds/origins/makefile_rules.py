"""The steps that lead to what units read, from makefiles that list no build graph as CMake's do."""

import re
from collections.abc import Iterator, Sequence

from buildimpact.inputs.builds.assembly.built_unit import BuiltUnit, names_read
from buildimpact.inputs.builds.build_graph import Build, BuildStep, BuildStepKind, kind_of_command
from buildimpact.inputs.builds.make.makefile import Makefile
from buildimpact.inputs.compile_database import OBJECT_ENDINGS
from buildimpact.inputs.layout import INSTALLED
from buildimpact.model.paths import base_name, below, contains, is_build_script, is_source, joined, parent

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
    folders = {build.directory, *(unit.directory for unit in units)}
    makefiles = list(_makefiles(build, folders))
    if build.folder.marked or any(each.runs_other_makefiles for each in makefiles):
        # A folder's own makefile may generate its headers, though nothing is compiled there.
        further = {parent(path) for path in read if contains(build.directory, path)} - folders
        makefiles += _makefiles(build, further)
        makefiles.sort(key=lambda each: -len(each.directory))
    if not makefiles:
        return []
    owners = {path: each for each in makefiles for path in each.explicit}
    objects = {unit.output for unit in units}

    def step_for(path: str) -> BuildStep | None:
        makefile = owners.get(path) or _nearest(makefiles, path)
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
    sources = {unit.source for unit in units}

    def adds_to_records(path: str) -> bool:
        """A rule may name what no record does: a module, or data that the unit embeds."""
        if maker := steps[path]:
            return path in objects or maker.kind != "configure"
        is_plain = path not in owners and path not in sources and not is_build_script(path)
        return path in objects or (is_plain and not INSTALLED.match(path) and build.exists(path))

    for output in objects:
        if step := steps.get(output or ""):
            step.inputs = list(filter(adds_to_records, step.inputs))
    return [step for _, step in sorted(steps.items()) if step and step.inputs]


def units_without_depfiles(build: Build, units: Sequence[BuiltUnit]) -> list[BuiltUnit]:
    """The objects that no record names, though a plain makefile has a rule that compiles them."""
    folder, known = build.folder, {base_name(unit.output or "") for unit in units}
    if folder.marked or not folder.record_files.get("depfile"):
        return []
    others = [
        joined(build.directory, name.removeprefix(folder.home))
        for name in folder.source
        if name.endswith(".o") and name.startswith(folder.home) and base_name(name) not in known
    ]
    folders = {build.directory, *(unit.directory for unit in units)}
    makefiles = list(_makefiles(build, folders)) if others else []
    found = []
    for output in others if makefiles else ():
        makefile = _nearest(makefiles, output)
        rule = makefile.rule_for(output)
        source = next(filter(is_source, map(makefile.path_of, rule.prerequisites if rule else ())), None)
        if source and build.exists(source):
            found.append(BuiltUnit(source, output, makefile.directory, None, None))
    return found


def _nearest(makefiles: Sequence[Makefile], path: str) -> Makefile:
    return next((each for each in makefiles if path.startswith(each.directory + "/")), makefiles[-1])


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
