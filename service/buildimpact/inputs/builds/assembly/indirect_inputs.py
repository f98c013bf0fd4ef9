"""What a unit depends on without listing it: the contents of a precompiled header or an imported module, and
the inputs of whatever generates a file that it reads."""

from collections import defaultdict
from collections.abc import Sequence
from operator import itemgetter

from pyroaring import BitMap, FrozenBitMap

from buildimpact.inputs.builds.assembly.built_unit import BuiltUnit
from buildimpact.inputs.builds.assembly.modules import imported_units
from buildimpact.inputs.builds.build_graph import Build
from buildimpact.inputs.builds.records import Ids
from buildimpact.inputs.compile_database import OBJECT_ENDINGS
from buildimpact.inputs.layout import INSTALLED
from buildimpact.model.closure import iter_readers, reached_from


def hidden_inputs(
    units: Sequence[BuiltUnit],
    build: Build,
    pch_makers: dict[int, int],
    paths: list[str],
    listed: dict[int, FrozenBitMap],
) -> dict[str, FrozenBitMap]:
    """Further files, by absolute path, with the units that they rebuild.

    `paths` are the records' names, made absolute; `listed` holds the units that list each, by position.
    """
    graph = inputs_by_output(build)
    sources = {unit.output: unit.source for unit in units}
    recorded: dict[str | None, Ids] = {each.output: each.inputs for each in build.records.entries}
    users: dict[str, BitMap] = defaultdict(BitMap)
    for position, unit in enumerate(units):
        for path in graph.get(unit.output or "", ()):
            users[path].add(position)
        if unit.source in graph:
            users[unit.source].add(position)

    def name_of(position: int) -> str:
        """Some records name no output."""
        name = units[position].output or f"{units[position].source}#{position}"
        sources[name], recorded[name] = units[position].source, units[position].inputs
        return name

    imports = ((user, maker) for user, makers in imported_units(units, build).items() for maker in makers)
    for user, maker in (*pch_makers.items(), *imports):
        users[name_of(maker)].add(user)
        graph[name_of(user)] = [*graph.get(name_of(user), ()), name_of(maker)]
    for at, readers in listed.items():
        if paths[at] in graph or paths[at] in sources:
            users[paths[at]] |= readers
    steps: dict[str, tuple[str, ...]] = {}
    read: set[str] = set()
    precompiled = set(map(name_of, pch_makers.values()))

    def inputs_of(path: str) -> tuple[str, ...]:
        own = [paths[at] for at in recorded[path].tolist()] if path in recorded else []
        if path in sources:
            # The users of a precompiled header depend on its system files. A generator's are only its own.
            own = own if path in precompiled else [each for each in own if not INSTALLED.match(each)]
            own.append(sources[path])
            read.update(own)
        steps[path] = tuple({*own, *graph.get(path, ())})
        return steps[path]

    reached_from(users, inputs_of)
    rebuilt = iter_readers(steps, {path: FrozenBitMap(each) for path, each in users.items()})
    # Of what the build writes, only the files that a compiler reads are of interest: not tools or objects.
    return {
        path: readers
        for path, readers in sorted(rebuilt, key=itemgetter(0))
        if (path in read or path not in graph) and path not in sources and not path.endswith(OBJECT_ENDINGS)
    }


def inputs_by_output(build: Build) -> dict[str, list[str]]:
    """For each file that the build writes, the files whose change makes it write that again."""
    graph = {}
    for step in build.graph.known_steps:
        first, *further = step.outputs
        graph[first] = [] if step.kind in ("symbols", "configure") else step.inputs
        for output in further:
            graph[output] = [first]
    return graph
