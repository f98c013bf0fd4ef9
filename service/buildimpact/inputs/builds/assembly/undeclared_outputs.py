"""Generated files that no rule declares, as after `add_custom_target(gen COMMAND maker > table.h)`."""

import re
from collections.abc import Iterable, Iterator, Mapping

from buildimpact.inputs.builds.assembly.path_spelling import Speller
from buildimpact.inputs.builds.build_graph import Build, BuildStep
from buildimpact.model.closure import reached_from
from buildimpact.model.paths import base_name
from buildimpact.model.records import Step

_NAME = re.compile(r"[\w.+-]+")


def undeclared_steps(
    build: Build, generated: Iterable[str], steps: Mapping[str, Step], spell: Speller
) -> Iterator[Step]:
    """A step for each such file, from the programs of any command that names it and that a unit waits for."""
    declared = {path for step in steps.values() for path in step.outputs}
    if not (orphans := [path for path in generated if path not in declared]):
        return
    compilations = (step for step in build.graph.steps or () if step.kind == "compile")
    awaited = _behind({path for step in compilations for path in step.order_only}, build)
    inputs: dict[str, set[str]] = {path: set() for path in orphans}
    for step in awaited:
        names = set(_NAME.findall(step.command())) if step.kind in ("generate", "link") else set()
        if written := [path for path in orphans if base_name(path) in names]:
            # A link's command includes what is run after it, as by POST_BUILD.
            before = [step] if step.kind == "link" else _behind([*step.inputs, *step.order_only], build)
            programs = (each.outputs[0] for each in before if each.kind == "link")
            for program in (spell.written(each) for each in programs if base_name(each) in names):
                for path in written:
                    inputs[path].add(program)
    yield from (Step("generate", tuple(sorted(own)), (path,)) for path, own in inputs.items() if own)


def _behind(paths: Iterable[str], build: Build) -> list[BuildStep]:
    """The steps that make `paths`, or that their aliases stand for."""
    producers = build.graph.producers

    def meant(path: str) -> list[str]:
        step = producers.get(path)
        return [*step.inputs, *step.order_only] if step and step.kind == "alias" else []

    return [producers[path] for path in reached_from(paths, meant) if path in producers]
