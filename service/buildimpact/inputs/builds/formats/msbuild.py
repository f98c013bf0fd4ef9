"""MSBuild's tracking logs, which every Visual Studio build leaves. A folder's projects make one build."""

from collections import Counter
from collections.abc import Sequence

from buildimpact.errors import InputError
from buildimpact.inputs.builds.build_graph import Build, BuildGraph, BuildStep
from buildimpact.inputs.builds.configurations import choose_configuration
from buildimpact.inputs.builds.directories import stated_folders
from buildimpact.inputs.builds.formats.record_format import RecordFormat
from buildimpact.inputs.builds.msbuild.compilations import COMPILERS, add_compilations
from buildimpact.inputs.builds.msbuild.steps import LINKERS, generators, last_link
from buildimpact.inputs.builds.msbuild.tracking_logs import Project, TrueCase, find_projects
from buildimpact.inputs.layout import INSTALLED, SHARED_FOLDER
from buildimpact.model.closure import reached_from
from buildimpact.model.paths import common_folder, parent
from buildimpact.toolchain.command_line import CommandParser

_SUPPLY_ALL = "Build the whole solution, and supply all its *.tlog folders whole."


def _read(build: Build, names: Sequence[str]) -> None:
    if not (projects := find_projects(build, names)):
        return
    root, build_dir = stated_folders(build.folder, None)
    known = [root, build_dir, *(project.solution_folder for project in projects)]
    known += (path for project in projects for item in project.items.items() for path in item)
    spell = TrueCase(filter(None, known))
    projects = _of_one_configuration(build, projects, spell)
    steps: list[BuildStep] = []
    build.graph = BuildGraph([], "tool", steps)
    parser = CommandParser(build.files.text)
    for project in projects:
        steps += add_compilations(build, project, spell, parser)
        steps += filter(None, [last_link(project, spell)])
    if build.graph.compilations and not build.records.entries:
        raise InputError("MSBuild's logs do not say what any source read", hint=_SUPPLY_ALL)
    # The manifest tool writes into the program that was linked, and old blocks repeat an output.
    written = {output for step in steps for output in step.outputs}
    imported = {path for step in steps if step.kind == "compile" for path in step.inputs}
    build.warnings.add(
        "modules_not_followed", *(each for each in imported - written if not INSTALLED.match(each))
    )
    others = (
        step
        for project in projects
        for tool in project.tools
        if tool not in (*COMPILERS, *LINKERS)
        for step in generators(project, tool, spell)
    )
    steps += {step.outputs[0]: step for step in others if written.isdisjoint(step.outputs)}.values()
    build.warnings.add(
        "build_unfinished", *(f"{each.name} did not finish" for each in projects if each.failed)
    )
    build.warnings.advise(units_without_records=_SUPPLY_ALL, modules_not_followed=_SUPPLY_ALL)
    build.root = root or build.options.root
    build.directory = build_dir or build.options.build_dir or _top_folder(build, projects)


def _of_one_configuration(build: Build, projects: list[Project], spell: TrueCase) -> list[Project]:
    """A solution may build some of its libraries in a configuration of another name."""
    sizes: Counter[str] = Counter()
    for project in projects:
        commands = (block for tool in COMPILERS for block in project.blocks(tool, "command"))
        sizes[project.configuration] += len(project.items) or sum(len(block.sources) for block in commands)
    chosen = choose_configuration(build, {name: size for name, size in sizes.items() if size} or sizes)
    own = [project for project in projects if project.configuration == chosen]
    names = {project.name for project in own}
    links = {project.folder: link for project in projects if (link := last_link(project, spell))}
    makers = {path: each for each, link in links.items() if link.target not in names for path in link.outputs}

    def libraries(folder: str) -> list[str]:
        return [makers[path] for path in links[folder].inputs if path in makers] if folder in links else []

    needed = reached_from((project.folder for project in own), libraries)
    return [project for project in projects if project.folder in needed]


def _top_folder(build: Build, projects: Sequence[Project]) -> str:
    """CMake writes the solution into its build folder. Any other solution is built among its sources."""
    compilations = build.graph.compilations
    solutions = [project.solution_folder for project in projects if project.solution_folder]
    objects = [parent(each.output) for each in compilations if each.output]
    top = common_folder(solutions) or common_folder(objects)
    if top and any(".dir/" in folder.lower() for folder in objects):
        return top
    sources = [parent(each.source) for each in compilations if not INSTALLED.match(each.source)]
    around = common_folder(filter(None, [top, *sources]))
    return (top if top and SHARED_FOLDER.fullmatch(around) else around) or build.directory


MSBUILD = RecordFormat(
    "msbuild",
    "MSBuild's tracking logs",
    _read,
    lambda head: head.startswith("^") and head[2:4] == ":\\",
    endings=(".tlog", ".lastbuildstate", "unsuccessfulbuild"),
    certain_endings=(".read.1.tlog", ".command.1.tlog"),
    beside_objects=True,
    describe=lambda _build: None,
)
