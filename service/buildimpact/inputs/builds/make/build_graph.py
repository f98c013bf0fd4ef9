"""The compilations and the build graph in the makefiles that CMake and automake generate."""

import re
from collections import defaultdict

from buildimpact.inputs.builds.build_graph import Build, BuildGraph
from buildimpact.inputs.builds.make.syntax import Variables, rules, unfolded
from buildimpact.inputs.compile_database import PCH_ENDINGS, Compilation, compilation_of, is_compilation
from buildimpact.inputs.named_files import text_of
from buildimpact.model.closure import reached_from
from buildimpact.model.paths import is_source, joined
from buildimpact.sources.source import Member
from buildimpact.toolchain.command_line import CommandParser, Flags

CMAKE_TARGETS = "CMakeFiles/Makefile2"

_TARGET = re.compile(r"^(.+\.dir)/all:", re.MULTILINE)
_COMPILE = re.compile(r"^\t(?:cd .*? && )?+(.*\$\(\w+_FLAGS\).*)", re.MULTILINE)
_BOOKKEEPING = ("/flags.make", "/build.make", "/link.txt", "/compiler_depend.ts", ".rsp", "cmake_force")


def cmake_graph(build: Build) -> BuildGraph | None:
    """None unless the makefile of every target is at hand."""
    folder = build.folder
    if not (top := folder.get(CMAKE_TARGETS)):
        return None
    text = text_of(top)
    makefiles = {target: folder.get(f"{target}/build.make") for target in cmake_targets(text)}
    if not makefiles or not all(makefiles.values()):
        return None
    needs: dict[str, list[str]] = defaultdict(list)
    for targets, prerequisites in rules(text):
        needs[targets[0]] += prerequisites
    default = reached_from(["all"], needs.__getitem__)
    optional: set[str] = set()
    inputs_by_output: dict[str, list[str]] = {}
    graph = BuildGraph([], "tool", inputs_by_output, optional.copy)
    parser = CommandParser(build.files.text)
    for target, makefile in makefiles.items():
        assert makefile
        compiled = _read_target(build, target, text_of(makefile), parser, inputs_by_output)
        graph.compilations += compiled
        if f"{target}/all" not in default:
            optional.update(each.output for each in compiled if each.output)
    return graph


def cmake_targets(makefile2: str) -> list[str]:
    """The folders of the targets that are still in the build."""
    return [target.replace("\\ ", " ") for target in dict.fromkeys(_TARGET.findall(makefile2))]


def _read_target(
    build: Build, target: str, text: str, parser: CommandParser, inputs_by_output: dict[str, list[str]]
) -> list[Compilation]:
    """The compilations in a target's makefile. Its rules go into `inputs_by_output`."""
    flags, text = build.folder.get(f"{target}/flags.make"), unfolded(text)
    build_dir, target = build.directory, joined(build.directory, target)
    own: dict[str, list[str]] = {}
    for targets, prerequisites in rules(text):
        inputs = own.setdefault(joined(build_dir, targets[0]), [])
        inputs += (joined(build_dir, name) for name in prerequisites if not name.endswith(_BOOKKEEPING))
    directory = target.rpartition("/CMakeFiles/")[0]
    commands = _commands(text, flags, directory, parser) if flags else {}
    compilations = []
    for output, inputs in own.items():
        if inputs and output.startswith(target + "/") and is_compilation(inputs[0], output):
            known = commands.get(output)
            if known or is_source(inputs[0]) or output.endswith(PCH_ENDINGS):
                compilations.append(compilation_of(inputs.pop(0), output, directory, known))
        inputs_by_output.setdefault(output, []).extend(inputs)
    return compilations


def _commands(text: str, flags: Member, directory: str, parser: CommandParser) -> dict[str | None, Flags]:
    variables = Variables(text_of(flags))
    commands = {}
    for command in _COMPILE.findall(text):
        _, compiles, source = command.rpartition(" -c ")
        if compiles:
            command = variables.expand(command.removesuffix(source)).replace("$$", "$")
            known, output = parser.parse(command + "<source>.c", directory, "<source>.c")
            commands[output] = known
    return commands


def automake_objects(makefile: Member) -> tuple[set[str], set[str]] | None:
    """The dependency files that a Makefile includes, and the objects, without endings, that `make` builds."""
    text = text_of(makefile)
    variables = Variables(text)
    if "DEPDIR" not in variables.values:
        return None
    included = re.findall(r"^include (\S+\.Pl?o)\b", text, re.MULTILINE)
    products = variables.expand("$(PROGRAMS) $(LIBRARIES) $(LTLIBRARIES)").split()
    suffix = variables.values.get("EXEEXT", "")
    names = (re.sub(r"[^\w@]", "_", product.removesuffix(suffix)) for product in products)
    objects = (word for name in names for word in variables.expand(f"$({name}_OBJECTS)").split())
    return (
        {joined(None, variables.expand(name)) for name in included},
        {joined(None, name).rpartition(".")[0] for name in objects},
    )
