"""The steps and targets of a build, as a snapshot keeps them."""

from collections.abc import Iterable, Mapping
from functools import cache
from typing import NamedTuple

from buildimpact.inputs.builds.assembly.built_unit import BuiltUnit
from buildimpact.inputs.builds.assembly.path_spelling import Speller
from buildimpact.inputs.builds.build_graph import Build, BuildStep
from buildimpact.model.closure import reached_from
from buildimpact.model.paths import base_name, is_system
from buildimpact.model.records import Step


class StoredSteps(NamedTuple):
    """Each by key. `targets` holds the units' too."""

    steps: dict[str, Step]
    targets: dict[str, str]
    seconds: dict[str, float]


def stored_steps(build: Build, units: Mapping[str, BuiltUnit], spell: Speller, prefix: str) -> StoredSteps:
    """`units` are by key, and `prefix` goes before every step's key."""
    producers = build.graph.producers
    unit_keys = {unit.output: key for key, unit in units.items()}
    stored = StoredSteps({}, {}, {})
    for output, key in unit_keys.items():
        if (maker := producers.get(output or "")) and maker.target:
            stored.targets[key] = maker.target

    def named(path: str) -> str | None:
        maker = producers.get(path)
        if maker and maker.kind == "compile":
            return unit_keys.get(maker.outputs[0])
        spelled = spell.written(path) if maker else unit_keys.get(path) or spell(path)
        return None if is_system(spelled) else spelled

    optional = cache(build.graph.optional)
    for step in build.graph.known_steps:
        first = step.outputs[0]
        if step.kind == "alias" or step.kind == "compile" or first in unit_keys:
            continue
        # Ninja configures again before any build, though no target asks for it.
        always = step.kind == "configure" and base_name(first) != "reconfigure"
        if not always and not build.has_run(step) and first in optional():
            continue
        inputs = tuple(sorted(set(filter(None, map(named, _without_aliases(step.inputs, producers))))))
        key = prefix + spell.layout.key(first)
        stored.steps[key] = Step(step.kind, inputs, tuple(map(spell.written, step.outputs)))
        # A command such as `format` may have been run once, but nobody wants it built with the rest.
        if step.target and (step.kind == "link" or first not in optional()):
            stored.targets[key] = step.target
        if first in build.seconds:
            stored.seconds[key] = build.seconds[first]
    return stored


def _without_aliases(paths: list[str], producers: Mapping[str, BuildStep]) -> Iterable[str]:
    """`paths`, with each alias replaced by the files that it stands for."""

    def is_alias(path: str) -> bool:
        return path in producers and producers[path].kind == "alias"

    if not any(map(is_alias, paths)):
        return paths
    reached = reached_from(paths, lambda path: producers[path].inputs if is_alias(path) else ())
    return [path for path in reached if not is_alias(path)]
