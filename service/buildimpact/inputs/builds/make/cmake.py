"""The compilations and the other steps in the makefiles that CMake generates."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from buildimpact.inputs.builds.build_graph import Build, BuildGraph, BuildStep, BuildStepKind, kind_of_command
from buildimpact.inputs.builds.cmake_folders import TARGET_FOLDER, compiler_folder
from buildimpact.inputs.builds.make.syntax import Variables, recipes, rules
from buildimpact.inputs.compile_database import (
    PCH_ENDINGS,
    Compilation,
    compilation_of,
    is_compilation,
    may_be_object,
)
from buildimpact.inputs.named_files import text_of
from buildimpact.model.closure import reached_from
from buildimpact.model.paths import base_name, is_c_family, is_source, joined
from buildimpact.toolchain.command_line import CommandParser, Flags

CMAKE_TARGETS = "CMakeFiles/Makefile2"

_TARGET = re.compile(rf"^(.*{TARGET_FOLDER})/all:", re.MULTILINE)
_COMPILE = re.compile(r"^(?:cd .*? && )?+(.*\$\(\w+_FLAGS\).* -c ).*", re.MULTILINE)
_BOOKKEEPING = ("/flags.make", "/build.make", "/link.txt", "/compiler_depend.ts", ".rsp", "cmake_force")
_PROGRESS = " -E cmake_echo_color "
# The whole recipe of a further output of the step that writes this rule's one prerequisite.
_TOUCH = "@$(CMAKE_COMMAND) -E touch_nocreate "
_CUSTOM_DEPFILE = re.compile(r'"([^"\n]+)" "custom" "([^"\n]+)"')


def cmake_graph(build: Build) -> BuildGraph | None:
    """None unless the makefile of every target is at hand."""
    folder = build.folder
    if not (top := folder.get(CMAKE_TARGETS)):
        return None
    text = text_of(top)
    targets = cmake_targets(text)
    if not targets or not all(folder.get(f"{target}/build.make") for target in targets):
        return None
    needs: dict[str, list[str]] = defaultdict(list)
    for names, prerequisites in rules(text):
        needs[names[0]] += prerequisites
    # A short folder does not spell its target's name.
    named = {each[0].removesuffix("/rule"): name for name, each in needs.items() if name != ".PHONY"}
    default = reached_from(["all"], needs.__getitem__)
    parser = CommandParser(build.files.text)
    compilations: list[Compilation] = []
    # Each target that needs a generated file repeats the rule for it.
    steps: dict[str, BuildStep] = {}
    wanted: set[str] = set()
    for target in targets:
        name = named.get(target) or base_name(target).removesuffix(".dir")
        own = _Target(build, name, target, parser, needs[f"{target}/all"])
        compilations += own.compilations
        for step in own.steps:
            steps.setdefault(step.outputs[0], step)
            wanted.update(step.outputs if f"{target}/all" in default else ())
    optional = {output for step in steps.values() for output in step.outputs} - wanted
    return BuildGraph(compilations, "tool", [*steps.values(), *_configure_step(build)], optional.copy)


def cmake_targets(makefile2: str) -> list[str]:
    """The folders of the targets that are still in the build."""
    return [target.replace("\\ ", " ") for target in dict.fromkeys(_TARGET.findall(makefile2))]


def _text(build: Build, name: str) -> str:
    member = build.folder.get(name)
    return text_of(member) if member else ""


def _configure_step(build: Build) -> list[BuildStep]:
    listed = _text(build, "CMakeFiles/Makefile.cmake").partition("set(CMAKE_MAKEFILE_DEPENDS")[2]
    read = [joined(build.directory, name) for name in re.findall(r'"(.+)"', listed.partition("\n  )")[0])]
    return [BuildStep("configure", [joined(build.directory, "Makefile")], read)] if read else []


class _Target:
    """One target's makefile. `after` are the goals of the targets that it waits for."""

    def __init__(self, build: Build, name: str, folder: str, parser: CommandParser, after: list[str]) -> None:
        self._build, self._parser = build, parser
        self._absolute = partial(joined, build.directory)
        self._folder = self._absolute(folder)
        self._name = name
        self._directory = compiler_folder(self._folder) or build.directory
        self._flags = _text(build, f"{folder}/flags.make")
        self._link = _text(build, f"{folder}/link.txt")
        text = _text(build, f"{folder}/build.make")
        self._variables = Variables(text + "\n" + self._flags)
        self._after = list(map(self._absolute, after))
        self.compilations: list[Compilation] = []
        self.steps = self._read(text)
        depfiles = _CUSTOM_DEPFILE.findall(_text(build, f"{folder}/DependInfo.cmake"))
        by_output = {self._absolute(output): self._absolute(path) for output, path in depfiles}
        for step in self.steps:
            step.depfile, step.directory = by_output.get(step.outputs[0]), self._directory
        self._add_scanned(f"{folder}/depend.make")
        self.steps += list(self._byproducts(_text(build, f"{folder}/cmake_clean.cmake")))
        goal = BuildStep("alias", [f"{self._folder}/all"], [f"{self._folder}/build"], self._after, self._name)
        self.steps.append(goal)

    def _add_scanned(self, name: str) -> None:
        """What CMake's own scan found for a custom command's IMPLICIT_DEPENDS."""
        custom = {step.outputs[0]: step for step in self.steps if step.kind in ("generate", "copy")}
        for targets, prerequisites in rules(_text(self._build, name)) if custom else ():
            if step := custom.get(self._absolute(targets[0])):
                step.inputs = list(dict.fromkeys([*step.inputs, *map(self._absolute, prerequisites)]))

    def _byproducts(self, clean_script: str) -> Iterator[BuildStep]:
        """BYPRODUCTS have no rule under Make. Only the list of what to clean names them."""
        generators = [step for step in self.steps if step.kind in ("generate", "copy")]
        declared = {output for step in self.steps for output in step.outputs}
        for name in re.findall(r'^ +"(.+)"$', clean_script, re.MULTILINE) if generators else ():
            if is_c_family(name) and (path := joined(self._directory, name)) not in declared:
                makers = [step for step in generators if base_name(name) in step.command()]
                makers = makers or [step for step in generators if step.kind == "generate"]
                yield BuildStep("generate", [path], [step.outputs[0] for step in makers], target=self._name)

    def _read(self, text: str) -> list[BuildStep]:
        steps: dict[str, BuildStep] = {}
        further: list[tuple[str, str]] = []
        for name, prerequisites, lines in recipes(text):
            output = self._absolute(name)
            inputs = [self._absolute(each) for each in prerequisites if not each.endswith(_BOOKKEEPING)]
            recipe = "\n".join(line for line in lines if _PROGRESS not in line)
            if "cmake_force" in prerequisites or name.startswith((".PHONY", ".SUFFIXES", "%")):
                continue
            if recipe.startswith(_TOUCH) and len(inputs) == 1:
                further.append((inputs[0], output))
            elif inputs or (recipe and not output.startswith(self._folder + "/")):
                steps[output] = self._step(output, inputs, recipe, prerequisites)
        for first, output in further:
            if first in steps:
                steps[first].outputs.append(output)
        return list(steps.values())

    def _step(self, output: str, inputs: list[str], recipe: str, prerequisites: list[str]) -> BuildStep:
        kind: BuildStepKind
        after = self._after
        if compilation := self._compilation(output, inputs, recipe):
            self.compilations.append(compilation)
            kind, inputs, after = "compile", inputs[1:], [*after, f"{self._folder}/depend"]
        elif not recipe or output == f"{self._folder}/depend":
            kind = "alias"
        elif any(each.endswith("/link.txt") for each in prerequisites) or "/objects1.rsp" in recipe:
            kind, recipe = "link", f"{self._link}\n{recipe}"
        else:
            kind = kind_of_command(self._expand(recipe))
        return BuildStep(kind, [output], inputs, after, self._name, partial(self._expand, recipe))

    def _expand(self, recipe: str) -> str:
        return self._variables.expand(recipe).replace("$$", "$")

    def _compilation(self, output: str, inputs: list[str], recipe: str) -> Compilation | None:
        if not inputs or not output.startswith(self._folder + "/"):
            return None
        if not (is_compilation(inputs[0], output) or may_be_object(inputs[0], output)):
            return None
        flags: Flags | None = None
        if self._flags and (command := _COMPILE.search(recipe)):
            flags, _ = self._parser.parse(
                self._expand(command[1]) + "<source>.c", self._directory, "<source>.c"
            )
        if flags or is_source(inputs[0]) or output.endswith(PCH_ENDINGS):
            return compilation_of(inputs[0], output, self._directory, flags)
        return None
