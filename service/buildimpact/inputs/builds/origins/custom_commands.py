"""What a build's own commands do beyond what their rules declare: read further files, or run a compiler."""

import re
from collections import Counter
from collections.abc import Iterator

from msgspec.structs import replace

from buildimpact.inputs.builds.build_graph import Build, BuildStep
from buildimpact.inputs.builds.make.syntax import rules
from buildimpact.inputs.builds.origins.sub_builds import is_external_stage
from buildimpact.inputs.builds.records import Record
from buildimpact.inputs.compile_database import OBJECT_ENDINGS, Compilation, compilation_of
from buildimpact.model.paths import base_name, below, contains, is_source, joined, parent
from buildimpact.model.records import numbered
from buildimpact.toolchain.command_line import CommandParser
from buildimpact.toolchain.compiler_calls import CompilerCall, compiler_calls, sources_in


def follow_custom_commands(build: Build) -> None:
    """Add to the build's graph and records."""
    steps = build.graph.steps or []
    generators = [step for step in steps if step.kind == "generate"]
    logged = {each.output: each for each in build.records.entries if each.built_at} if generators else {}
    outputs = Counter(each.output or "" for each in build.graph.compilations) if generators else Counter()
    parser = CommandParser(build.files.text)
    for step in generators:
        # Ninja moves a depfile into its log if the rule says `deps`.
        if record := logged.get(below(build.directory, step.outputs[0]) or step.outputs[0]):
            listed = [joined(build.directory, name) for name in build.records.named(record.inputs)]
        else:
            listed = _listed_in(step.depfile, step.directory or build.directory, build)
        named = _named_files(step, build) if _always_runs(step) else []
        step.inputs = list(dict.fromkeys(step.inputs + listed + named))
        for compilation, read in list(_compilations(step, listed, parser, build)):
            # Two commands may use one name for a temporary object.
            compilation = replace(compilation, output=numbered(compilation.output or "", outputs))
            _add_compilation(compilation, read, step, steps, build)


def _always_runs(step: BuildStep) -> bool:
    """CMake's custom targets do, and Meson's `build_always_stale` ones."""
    return parent(step.outputs[0]).endswith("/CMakeFiles") or any(
        each.endswith("/PHONY") for each in step.inputs
    )


def _named_files(step: BuildStep, build: Build) -> list[str]:
    """The project's files that a command names. A step that always runs need not declare what it reads."""
    if not build.root or is_external_stage(step):
        return []
    paths = re.findall(rf"{re.escape(build.root)}/[^\s\"';]*\.\w+(?![\w/-])", step.command())
    private = not contains(build.directory, build.root)
    return [
        path
        for path in paths
        if path not in step.outputs and not (private and contains(build.directory, path))
    ]


def _listed_in(depfile: str | None, directory: str, build: Build) -> list[str]:
    text = build.files.text(depfile) if depfile else None
    return [joined(directory, name) for _, prerequisites in rules(text or "") for name in prerequisites]


def _compilations(
    step: BuildStep, listed: list[str], parser: CommandParser, build: Build
) -> Iterator[tuple[Compilation, list[str]]]:
    """Each with the files that it is known to have read."""
    calls = list(compiler_calls(step.command(), build.directory))
    for call in calls:
        sources = sources_in(call.words)
        for source in sources:
            words = [word for word in call.words if word == source or word not in sources]
            flags, output = parser.parse(words, call.directory, source)
            stem = base_name(source).rpartition(".")[0]
            if not output or len(sources) > 1:
                # gcc names the by-products of `cc a.c b.c -o tool` like this too.
                output = f"{output}-{stem}.o" if output else joined(call.directory, f"{stem}.o")
            own = _listed_in(_depfile_of(call, output), call.directory, build)
            yield compilation_of(joined(call.directory, source), output, call.directory, flags), own or listed
    # A script may run the compiler, and its depfile then shows that.
    first = next(filter(is_source, listed), None)
    if first and not calls and step.outputs[0].endswith(OBJECT_ENDINGS):
        yield Compilation(first, step.outputs[0], build.directory), listed


def _depfile_of(call: CompilerCall, output: str) -> str | None:
    if "-MF" in call.words[:-1]:
        return joined(call.directory, call.words[call.words.index("-MF") + 1])
    return output.removesuffix(".o") + ".d" if "-MD" in call.words or "-MMD" in call.words else None


def _add_compilation(
    compilation: Compilation, read: list[str], step: BuildStep, steps: list[BuildStep], build: Build
) -> None:
    """A step that writes the object is the compilation. One that goes on to use it comes after a new step."""
    output, has_run = compilation.output or "", build.has_run(step)
    if step.outputs[0] == output:
        step.kind = "compile"
    elif has_run:
        steps.append(BuildStep("compile", [output], step.inputs, step.order_only, step.target, step.command))
        step.inputs = [*step.inputs, output]
        step.outputs = [each for each in step.outputs if each != output]
    else:
        return
    build.graph.compilations.append(compilation)
    if has_run or read:
        # Without a depfile, the build tool runs the command again only for the files that its rule names.
        inputs = build.records.ids([compilation.source, *read])
        build.records.entries.append(Record(output, inputs, compilation.source, merged=True, declared=True))
        if not read:
            build.warnings.add("custom_headers_unknown", below(build.directory, output) or output)
