"""Write a patch that makes a local build lighter, and prove that it changes nothing."""

import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass, field
from pathlib import Path

from buildimpact.errors import InputError
from buildimpact.fixes import summary
from buildimpact.fixes.patch import EditedFile
from buildimpact.fixes.planning.planner import Cut, Planner
from buildimpact.fixes.project.commands import search_folders
from buildimpact.fixes.project.files import Files
from buildimpact.fixes.project.new_includes import spellings_at_base
from buildimpact.fixes.project.ownership import Ownership
from buildimpact.fixes.project.survey import Survey, survey_builds
from buildimpact.fixes.proof.checks import list_checks
from buildimpact.fixes.proof.prover import Prover
from buildimpact.fixes.proof.shadow import Shadow
from buildimpact.fixes.search import Search
from buildimpact.fixes.stopping import Stopper
from buildimpact.fixes.totals import Tally
from buildimpact.inputs.local_commands import LocalBuild, local_build
from buildimpact.repo_config import FILE_NAME, parse_config
from buildimpact.schemas.fix import FixReport, Stop
from buildimpact.schemas.report import Notice
from buildimpact.settings import Limits
from buildimpact.sources.source import file_member
from buildimpact.toolchain.running import Runner

# Told what is being done, how much of it is done and there is, and the share of bytes saved so far.
Progress = Callable[[str, int, int, float], None]


@dataclass(frozen=True)
class FixRequest:
    builds: Sequence[Path]
    limits: Limits = field(default_factory=Limits)
    root: str | None = None
    base: str | None = None
    only: Sequence[str] = ()
    public: bool = False
    time_limit_seconds: float | None = None
    jobs: int | None = None


@dataclass(frozen=True)
class Fixed:
    report: FixReport
    root: Path
    edited: Sequence[EditedFile]
    # Gives the files of the proof that someone has changed since they were read.
    changed_meanwhile: Callable[[], list[str]]


def find_fixes(request: FixRequest, stopper: Stopper, progress: Progress) -> Fixed:
    builds = [local_build(each, request.limits, request.root) for each in request.builds]
    ownership = _ownership(request, builds)
    old_spellings = spellings_at_base(ownership.root, request.base) if request.base else None
    with (
        tempfile.TemporaryDirectory(prefix="buildimpact-") as scratch,
        Runner(request.jobs) as runner,
        stopper.watching(runner, request.time_limit_seconds),
    ):

        def stage(doing: str, saved: Callable[[], float] = float) -> Callable[[int, int], None]:
            def advance(done: int, total: int) -> None:
                stopper.check()
                progress(doing if total else "Planning", done, total, saved())

            return advance

        try:
            survey = survey_builds([each.commands for each in builds], ownership, runner, stage("Reading"))
            files = Files(survey, ownership)
            planner = Planner(survey, files, stage("Planning"))
        except CancelledError:
            report = FixReport(stopper.reason, sum(len(each.commands) for each in builds))
            return Fixed(report, Path(ownership.root), (), list)
        candidates = _candidates(planner, ownership, old_spellings)
        tally = Tally(ownership, {path: inputs for each in builds for path, inputs in each.inputs.items()})
        before = tally.totals({unit: unit.reads for unit in survey.units})
        prover = Prover(runner, _shadow(scratch, survey, files, ownership), files, scratch)
        advance = stage("Proving", lambda: search.proved.bytes_saved / (before.parsed_bytes or 1))
        search: Search = Search(
            planner, prover, list_checks(survey.units, files, scratch), candidates, advance
        )
        stopped: Stop = "finished"
        try:
            search.run(lambda: stopper.seconds_left() / prover.seconds_per_check(survey.seconds_per_unit))
        except CancelledError:
            stopped = stopper.reason
    edited = summary.edited_files(search.proved, files)
    rejected = summary.rejections(planner, search, candidates, finished=stopped == "finished")
    report = FixReport(
        stopped,
        len(survey.units),
        before,
        after=tally.totals({unit: search.reads.get(unit, unit.reads) for unit in survey.units}, edited),
        units_proved=len(search.reads),
        files_edited=len(edited),
        fixes=tuple(summary.fix_of(planner, step) for step in search.proved.steps),
        rejected=tuple(rejected),
        total_rejected=len(rejected),
        not_proved=tuple(summary.not_proved(planner, search.proved.edits)),
        warnings=tuple(_warnings(survey, ownership, request)),
    )
    return Fixed(report, Path(ownership.root), edited, files.changed_meanwhile)


def _candidates(
    planner: Planner, ownership: Ownership, old_spellings: dict[str, set[str]] | None
) -> list[Cut]:
    def is_wanted(cut: Cut) -> bool:
        file, spelling = planner.start.graph.files[cut.node], planner.links[cut].spelling
        is_new = old_spellings is None or spelling not in old_spellings.get(file.name, {spelling})
        return is_new and ownership.is_candidate(file.path)

    return list(filter(is_wanted, planner.links))


def _ownership(request: FixRequest, builds: Sequence[LocalBuild]) -> Ownership:
    roots = sorted({os.path.realpath(each.root) for each in builds})
    if len(roots) > 1:
        raise InputError(
            f"the builds are of different checkouts: {roots[0]} and {roots[1]}",
            hint="Give build folders that were all configured from one checkout, or name it with --root.",
        )
    config = Path(roots[0], FILE_NAME)
    rules = parse_config(file_member(str(config)).text() if config.is_file() else None).paths
    folders = [os.path.realpath(each.folder) for each in builds]
    ownership = Ownership(roots[0], folders, rules, request.only, public=request.public)
    if request.only and not any(map(ownership.is_candidate, ownership.written)):
        raise InputError(
            f"--only {request.only[0]} matches none of the project's files",
            hint=f"Globs start at {ownership.root}, as in --only 'src/**'.",
        )
    return ownership


def _shadow(scratch: str, survey: Survey, files: Files, ownership: Ownership) -> Shadow:
    commands = {unit.command.flags: unit.command for unit in survey.units}.values()
    folders = survey.folders.union(
        *map(search_folders, commands), (u.command.directory for u in survey.units)
    )
    return Shadow(f"{scratch}/copy", ownership, files.by_path, folders)


def _warnings(survey: Survey, ownership: Ownership, request: FixRequest) -> Iterator[Notice]:
    if survey.left_out:
        yield Notice(
            "units_not_compared",
            f"Only gcc's and clang's results can be compared, so {len(survey.left_out):,} of the units, "
            f"such as {ownership.name(survey.left_out[0])}, are in no total. Build them before you merge.",
        )
    if not ownership.knows_installed and not request.public:
        yield Notice(
            "installed_headers_unknown",
            "The build does not say which headers it installs, so those below a folder named include count "
            "as installed. Pass --public to edit them too.",
        )
