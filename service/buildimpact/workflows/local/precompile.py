"""Advice on precompiled headers for a build on this machine, checked against its sources and its compiler."""

import tempfile
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from buildimpact.analysis.precompile.advice import Advised
from buildimpact.analysis.precompile.groups import Hazards
from buildimpact.errors import InputError
from buildimpact.inputs.checkout.precompile_hazards import read_hazards
from buildimpact.inputs.layout import OUTSIDE_BUILD
from buildimpact.inputs.local_commands import LocalBuild
from buildimpact.inputs.pipeline import LocalInput
from buildimpact.model.paths import below, is_system
from buildimpact.model.snapshot import Snapshot
from buildimpact.schemas.precompile import Excluded, Measured, NoAdvice, PrecompileReport, TargetAdvice
from buildimpact.toolchain.compile_command import CompileCommand
from buildimpact.toolchain.precompiling import PrecompiledHeader
from buildimpact.toolchain.running import Finished, Runner
from buildimpact.workflows.local.subject import LocalSubject
from buildimpact.workflows.precompile import advise, with_script

# Of a larger target, this many units are also compiled as they are. All are compiled with the new header.
_MOST_COMPARED = 40

# Takes the units that are done, and their number in all.
Progress = Callable[[int, int], None]


def advise_locally(
    local: LocalInput, others: Sequence[Snapshot], window: int
) -> tuple[PrecompileReport, list[Advised]]:
    """`others` are further configurations, in which the advice must compile too."""
    hazards = None
    if local.tree:
        found = read_hazards(local.snapshot, local.tree)
        hazards = Hazards(*found, elsewhere=tuple(map(_names_by_target, others)))
    return advise(LocalSubject(local), window, hazards)


def _names_by_target(snapshot: Snapshot) -> dict[str | None, frozenset[str]]:
    targets = [snapshot.targets.get(unit.key) for unit in snapshot.units]
    names: dict[str | None, set[str]] = defaultdict(set)
    for path, readers in snapshot.units_by_file.items():
        for target in {targets[position] for position in readers}:
            names[target].add(snapshot.name_of(path))
    return {target: frozenset(each) for target, each in names.items()}


def measure(
    report: PrecompileReport,
    advised: Sequence[Advised],
    local: LocalInput,
    build: LocalBuild,
    jobs: int | None,
    progress: Progress,
) -> PrecompileReport:
    """Compile in a temporary folder. Advice that fails, or that loses time, is withdrawn."""
    if any(each.msvc for each in build.commands):
        raise InputError("--measure works with gcc and clang", hint="Leave it out to get the estimate.")
    sharing: dict[object, list[Advised]] = defaultdict(list)
    for each in advised:
        if each.advice.current is None or each.advice.add or each.advice.drop:
            sharing[each.advice.reuse_from or each.advice.target or id(each), each.advice.language].append(
                each
            )
    results: dict[int, TargetAdvice | NoAdvice] = {}
    with tempfile.TemporaryDirectory(prefix="buildimpact-") as folder, Runner(jobs) as runner:
        total = sum(each.advice.units for members in sharing.values() for each in members)
        trial = _Trial(local, build, runner, Path(folder), progress, total)
        for members in sharing.values():
            members.sort(key=lambda each: each.advice.reuse_from is not None)
            results.update(zip(map(id, members), trial.run(members), strict=True))
    found = [(each, results.get(id(each), each.advice)) for each in advised]
    kept = [(each, result) for each, result in found if isinstance(result, TargetAdvice)]
    share = sum(each.seconds_saved for each, _ in kept) / (sum(each.seconds_saved for each in advised) or 1)
    report = replace(
        report,
        targets=tuple(result for _, result in kept),
        not_worthwhile=(*(each for _, each in found if isinstance(each, NoAdvice)), *report.not_worthwhile),
        seconds_saved=report.seconds_saved and round(report.seconds_saved * share, 3),
        share_saved=round(report.share_saved * share, 4),
    )
    return with_script(report, local.snapshot)


@dataclass
class _Trial:
    local: LocalInput
    build: LocalBuild
    runner: Runner
    folder: Path
    progress: Progress
    total: int
    done: int = 0

    def __post_init__(self) -> None:
        self._commands = {
            below(self.build.folder, each.output or "") or each.output: each for each in self.build.commands
        }

    def run(self, members: Sequence[Advised]) -> list[TargetAdvice | NoAdvice]:
        """The targets that share one header. The first builds it."""
        owner = members[0]
        header = PrecompiledHeader(self.runner, self.folder / "precompiled.h")
        like = self._command(owner.group.units[0])
        built = header.build([*map(self._written, owner.paths)], owner.advice.language, like)
        if not built.ok:
            return [
                _withdrawn(each, f"The headers do not compile together: {built.first_error}")
                for each in members
            ]
        replaced = self._as_it_is(owner.group.maker).cpu_seconds if owner.group.maker is not None else 0
        results = [self._compare(owner, header, replaced, built.cpu_seconds if owner.paths else 0)]
        results += (self._compare(each, header, 0, 0) for each in members[1:])
        measured = [each.measured for each in results if each.measured]
        lost = sum(each.after_seconds - each.before_seconds for each in measured)
        # Dropping a header that is often edited is worth a slower clean build.
        if lost >= 0 and not (owner.advice.drop and owner.advice.left_out):
            return [_withdrawn(each, f"Measured, it takes {lost:.2f} s longer.") for each in members]
        return list(results)

    def _compare(
        self, advised: Advised, header: PrecompiledHeader, before: float, after: float
    ) -> TargetAdvice:
        """`before` and `after` are the seconds to build the old header and the new one."""
        units = list(advised.group.units)
        compared = set(units[:: -(-len(units) // _MOST_COMPARED)])

        def both(position: int) -> tuple[Finished | None, Finished]:
            output = self.folder / f"{position}.o"
            new = header.compile(self._command(position), output)
            output.unlink(missing_ok=True)
            return self._as_it_is(position) if position in compared or not new.ok else None, new

        pairs, failed = [], []
        for position, (old, new) in self.runner.map(both, units):
            self.done += 1
            self.progress(self.done, self.total)
            if not new.ok:
                source = self.local.snapshot.units[position].source
                failed.append(Excluded(source, f"It fails with the precompiled header: {new.first_error}"))
            elif old:
                pairs.append((old.cpu_seconds, new.cpu_seconds))
        using = len(units) - len(failed)
        scale = using / (len(pairs) or 1)
        before += scale * sum(old for old, _ in pairs)
        after += scale * sum(new for _, new in pairs)
        return replace(
            advised.advice,
            units=using,
            skipped_sources=(*advised.advice.skipped_sources, *sorted(failed, key=lambda each: each.path)),
            measured=Measured(len(pairs), round(before, 3), round(after, 3)),
        )

    def _as_it_is(self, position: int) -> Finished:
        command, output = self._command(position), self.folder / f"{position}.o"
        finished = self.runner.compile(command, "-c", "-o", str(output))
        output.unlink(missing_ok=True)
        if not finished.ok:
            raise InputError(
                f"{command.source} does not compile as it is: {finished.first_error}",
                hint="Run the build until it succeeds, then measure again.",
            )
        return finished

    def _command(self, position: int) -> CompileCommand:
        key = self.local.snapshot.units[position].key
        if key not in self._commands:
            raise InputError(
                f"--measure finds no command line for {key}",
                hint="Give a folder of CMake or Meson, or one with a compile_commands.json.",
            )
        return self._commands[key]

    def _written(self, path: str) -> str:
        if is_system(path):
            return self.local.snapshot.name_of(path)
        if path.startswith(OUTSIDE_BUILD):
            return f'"{self.build.folder}{path.removeprefix(OUTSIDE_BUILD)}"'
        return f'"{Path(self.local.tree or self.build.root, path).absolute()}"'


def _withdrawn(advised: Advised, reason: str) -> TargetAdvice | NoAdvice:
    advice = advised.advice
    if advice.current is None:
        return NoAdvice(advice.target, advice.language, len(advised.group.everyone), reason)
    left_out = tuple(Excluded(header, reason) for header in advice.add or ())
    saved = None if advice.seconds_saved is None else 0.0
    return replace(
        advice,
        headers=advice.current,
        add=(),
        drop=(),
        left_out=left_out,
        seconds_saved=saved,
        share_saved=0.0,
    )
