"""Add to a snapshot the steps behind the generated files that no rule of the build tool writes."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

from buildimpact.inputs.builds.assembly.path_spelling import Speller
from buildimpact.inputs.builds.build_graph import Build, BuildStep
from buildimpact.inputs.builds.origins.configured_files import ConfiguredFiles
from buildimpact.inputs.builds.origins.install_rules import InstallRules
from buildimpact.inputs.builds.origins.namesakes import Namesakes
from buildimpact.inputs.builds.origins.sub_builds import is_external_stage
from buildimpact.inputs.layout import INSTALLED, OUTSIDE_BUILD, Layout
from buildimpact.lazy import cached_property
from buildimpact.model.closure import reached_from
from buildimpact.model.paths import base_name, below, contains, is_c_family, is_system, joined, parent
from buildimpact.model.records import Step, StepKind
from buildimpact.model.snapshot import Snapshot

# CMake's own files, and the dependencies that it or a package manager downloads into a build folder.
_NOT_TRACED = re.compile(r"/(?:CMakeFiles|_deps/[^/]+-src|vcpkg_installed|meson-private)/")
# A macro that is given a value. CMake and Meson add the last two by themselves.
_VALUED_MACRO = re.compile(r"(?:[-/]D)?(?!CMAKE_INTDIR|_FILE_OFFSET_BITS)[A-Za-z_]\w*=.")
_NAME = re.compile(r"[\w+.-]+")

_Origin = tuple[StepKind, Sequence[str]]


def with_origins(snapshot: Snapshot, builds: Sequence[Build], layout: Layout, prefix: str) -> Snapshot:
    """`builds` are one build and those inside it. `prefix` goes before every key."""
    spell = Speller(layout, builds[0].directory, local=builds[0].options.local)
    tracer = _Tracer(snapshot, builds, layout)
    # Files with the same origin share a step, as the many headers of one generator do.
    outputs: dict[tuple[StepKind, tuple[str, ...]], list[str]] = defaultdict(list)
    for path, (kind, inputs) in sorted(tracer.origins()):
        if own := tuple(sorted(name for name in set(map(spell, inputs)) if not is_system(name))):
            outputs[kind, own].append(path)
    steps = dict(snapshot.steps)
    for (kind, inputs), paths in outputs.items():
        steps[f"{prefix}{layout.key(paths[0])}#{kind}"] = Step(kind, inputs, tuple(map(spell.written, paths)))
    for build in builds:
        configured = tracer.configured[build.directory]
        if configured.data:
            # With no header to put a value in, a build can only use it in commands.
            in_code = configured.fills_in_code or any(kind == "configure" for kind, _ in outputs)
            units = _units_with_values(build) or (() if in_code else tuple(build.flags))
            step = Step("configure", tuple(map(spell, configured.data)), units)
            steps[f"{prefix}{layout.key(build.directory + '/commands')}#configure"] = step
    return replace(snapshot, steps=steps)


def _units_with_values(build: Build) -> tuple[str, ...]:
    """The units whose commands may hold a value that was read while configuring, as in -DVERSION=3."""
    valued = {
        flags
        for flags in set(build.flags.values())
        if not flags or any(map(_VALUED_MACRO.match, flags.words))
    }
    return tuple(key for key, flags in build.flags.items() if flags in valued)


class _Tracer:
    """Paths are absolute."""

    def __init__(self, snapshot: Snapshot, builds: Sequence[Build], layout: Layout) -> None:
        self._snapshot, self._layout, self._top = snapshot, layout, builds[0]
        self._builds = sorted(builds, key=lambda each: -len(each.directory))
        self.configured = {
            build.directory: ConfiguredFiles(build, snapshot.units_by_file) for build in builds
        }
        self._build_folder = layout.relative(f"{layout.private_build_dir or OUTSIDE_BUILD}/")
        self._namesakes = Namesakes(self._top, layout)
        self._commands: dict[str, dict[str, list[str]]] = {}
        self._names_in = cache(self._names_in_command)

    @cached_property
    def _installed(self) -> InstallRules:
        """A build does not run its own install rules before it compiles."""
        return InstallRules(self._builds[:-1])

    def origins(self) -> Iterator[tuple[str, _Origin]]:
        snapshot = self._snapshot
        generators = (step for step in snapshot.steps.values() if step.kind in ("generate", "copy"))
        names = {*snapshot.units_by_file, *(name for step in generators for name in step.inputs)}
        pending = [self._absolute(name) for name in filter(self._may_have_origin, names)]
        seen = set(pending)
        while pending:
            if origin := self._origin(path := pending.pop()):
                yield path, origin
                pending += (each for each in origin[1] if each not in seen)
                seen.update(origin[1])

    def _may_have_origin(self, name: str) -> bool:
        """A quick test, since nearly all of a snapshot's files are plain sources."""
        if name in self._snapshot.positions:
            return False
        if len(self._builds) > 1:
            return not INSTALLED.match(name)
        is_built = name in self._snapshot.generated or name.startswith(self._build_folder)
        return is_built or base_name(name) in self.configured[self._top.directory].by_output_name

    def _absolute(self, name: str) -> str:
        built = below(OUTSIDE_BUILD, name)
        return joined(self._layout.build_dir, built) if built else joined(self._layout.root, name)

    def _origin(self, path: str) -> _Origin | None:
        """From the firmest evidence to the weakest."""
        if len(self._builds) > 1 and (originals := self._installed.originals(path)):
            return "copy", [each for each in originals if self._top.exists(each)] or originals
        build = next((each for each in self._builds if contains(each.directory, path)), self._top)
        configured = self.configured[build.directory]
        is_generated = self._is_generated(path)
        if is_generated and _NOT_TRACED.search(path.removeprefix(self._top.directory)):
            return None
        if any(path in each.graph.producers and each.graph.producers[path].inputs for each in self._builds):
            return None
        templates = configured.templates_of(path)
        if templates and (is_generated or self._is_written_among_sources(path, templates)):
            if all(configured.is_copy(each, path) for each in templates):
                return "copy", templates
            return "configure", [*templates, *configured.data]
        if not is_generated:
            return None
        found = (
            self._namesakes.originals(path)
            or self._steps_naming(path, build)
            or self._namesakes.named_within(path)
        )
        if found:
            return "generate", found
        if not is_c_family(path):
            return None
        guesses = (
            [*configured.data, *configured.unmatched_templates] if configured.may_have_written(path) else []
        )
        awaited = self._awaited_steps(path, build)
        return ("generate" if awaited else "configure", [*awaited, *guesses]) if awaited or guesses else None

    def _is_generated(self, path: str) -> bool:
        name = self._layout.relative(path)
        if name in self._snapshot.generated or name.startswith(OUTSIDE_BUILD):
            return True
        return self._top.folder.marked and contains(self._layout.private_build_dir or "", path)

    def _is_written_among_sources(self, path: str, templates: Sequence[str]) -> bool:
        if any(parent(each) == parent(path) for each in templates):
            return True
        return path not in (self._namesakes.tracked or (path,)) and contains(self._layout.root or "", path)

    def _steps_naming(self, path: str, build: Build) -> list[str]:
        """The steps whose commands name a file that they do not declare, and the programs that they run.

        Each goes by its first output. A custom target only waits for its program, but runs in every build.
        """
        if build.directory not in self._commands:
            by_name = self._commands[build.directory] = {}
            steps = build.graph.steps or ()
            programs = {base_name(step.outputs[0]): step.outputs[0] for step in steps if step.kind == "link"}
            for step in steps:
                if step.kind in ("generate", "copy") and not is_external_stage(step):
                    named = set(_NAME.findall(step.command()))
                    run = [programs[name] for name in named & programs.keys()]
                    for name in named - set(map(base_name, (*step.inputs, *step.outputs))):
                        by_name.setdefault(name, []).extend([step.outputs[0], *run])
        return self._commands[build.directory].get(base_name(path), []) if "." in base_name(path) else []

    def _awaited_steps(self, path: str, build: Build) -> list[str]:
        """The first outputs of the steps that the file's readers wait for, and that may have written it.

        They are the links that name it, as in a POST_BUILD command, or else those that declare only a stamp.
        """
        producers, units = build.graph.producers, self._snapshot.units
        readers = self._snapshot.units_by_file.get(self._layout.relative(path), ())
        outputs = (joined(self._layout.build_dir, units[reader].key) for reader in readers)
        starts = {name for output in outputs if output in producers for name in producers[output].order_only}

        def behind(name: str) -> list[str]:
            step = producers.get(name)
            return [*step.inputs, *step.order_only] if step and step.kind == "alias" else []

        awaited = reached_from(starts, behind)
        links = (name for name in awaited & producers.keys() if producers[name].kind == "link")
        naming = [name for name in links if base_name(path) in self._names_in(build.directory, name)]
        return sorted(naming or awaited & self._stamp_steps)

    def _names_in_command(self, directory: str, output: str) -> set[str]:
        build = next(each for each in self._builds if each.directory == directory)
        return set(_NAME.findall(build.graph.producers[output].command()))

    @cached_property
    def _stamp_steps(self) -> set[str]:
        def is_stamp(step: BuildStep) -> bool:
            declares_code = any(map(is_c_family, step.outputs))
            return (
                step.kind == "generate"
                and bool(step.inputs)
                and not declares_code
                and not is_external_stage(step)
            )

        return {
            step.outputs[0] for build in self._builds for step in build.graph.steps or () if is_stamp(step)
        }
