"""Which headers should each target precompile, and what would that save?"""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from buildimpact.analysis.cost.partial_cost import partial_cost_advice
from buildimpact.analysis.precompile.advice import Advised, Adviser
from buildimpact.analysis.precompile.choice import FEWEST_COMMITS
from buildimpact.analysis.precompile.groups import Hazards
from buildimpact.analysis.rebuild.hotspots import RECENT_COMMITS
from buildimpact.errors import InputError
from buildimpact.model.paths import base_name, parent
from buildimpact.model.snapshot import Snapshot
from buildimpact.render.precompile_script import script
from buildimpact.schemas.precompile import BuildSystem, NoAdvice, PrecompileReport
from buildimpact.schemas.report import Notice
from buildimpact.workflows.subject import Subject

_TOP_SCRIPTS: dict[str, BuildSystem] = {"CMakeLists.txt": "cmake", "meson.build": "meson"}
_SOURCES_NOT_SEEN = Notice(
    "sources_not_checked",
    "The sources are not at hand, so a header without a guard, or a source that defines a macro such as "
    "_GNU_SOURCE before its includes, went unnoticed. "
    "Run `buildimpact precompile --measure` where you build.",
)


def what_to_precompile(subject: Subject, *, window: int = RECENT_COMMITS, limit: int = 0) -> PrecompileReport:
    """The advice that a snapshot alone allows. `window` is the number of commits that show what is stable.

    `limit` caps the two lists of targets. The totals and the script still cover all.
    """
    report, _ = advise(subject, window, None)
    shown = slice(limit or None)
    return replace(report, targets=report.targets[shown], not_worthwhile=report.not_worthwhile[shown])


def advise(subject: Subject, window: int, hazards: Hazards | None) -> tuple[PrecompileReport, list[Advised]]:
    """Also gives what lies behind each of the report's targets."""
    snapshot, recent = subject.snapshot, subject.recent_edits(window)
    if snapshot.system_cost != "known":
        raise InputError(
            "advice on precompiled headers needs the system headers that each unit reads",
            hint=partial_cost_advice(snapshot),
        )
    system, _ = _build_system(snapshot)
    adviser = Adviser(snapshot, subject.seconds, recent, hazards or Hazards(), may_reuse=system == "cmake")
    found = list(adviser.advise())
    advised = sorted(
        (each for each in found if isinstance(each, Advised)), key=lambda each: -each.seconds_saved
    )
    total, saved = float(adviser.seconds.sum()), sum(each.seconds_saved for each in advised)
    report = PrecompileReport(
        build_system=system,
        compile_seconds=round(total, 3) if subject.seconds else None,
        seconds_saved=round(saved, 3) if subject.seconds else None,
        share_saved=round(saved / (total or 1), 4),
        targets=tuple(each.advice for each in advised),
        not_worthwhile=tuple(each for each in found if isinstance(each, NoAdvice)),
        warnings=(*snapshot.warnings, *_warnings(subject, recent, hazards)),
    )
    return with_script(report, snapshot), advised


def with_script(report: PrecompileReport, snapshot: Snapshot) -> PrecompileReport:
    return replace(report, script=script(report, _build_system(snapshot)[1]))


def _build_system(snapshot: Snapshot) -> tuple[BuildSystem, str]:
    """With the folder of its top script, which may lie below the root."""
    read = (path for step in snapshot.steps.values() if step.kind == "configure" for path in step.inputs)
    scripts = (path for path in read if base_name(path) in _TOP_SCRIPTS and path not in snapshot.generated)
    top = min(scripts, key=lambda path: (path.count("/"), path), default=None)
    return (_TOP_SCRIPTS[base_name(top)], parent(top)) if top else ("other", "")


def _warnings(subject: Subject, recent: Sequence[object] | None, hazards: Hazards | None) -> Iterator[Notice]:
    if subject.prices:
        yield from subject.prices.warnings()
    else:
        message = (
            "There are no timings, so savings are percentages, estimated from the files' sizes. "
            "Build with Ninja, or pass --measure."
        )
        yield Notice("timings_unknown", message)
    if len(recent or ()) < FEWEST_COMMITS:
        message = (
            "Too little history is known to tell which of the project's headers are stable, so none is "
            "added. Use a git checkout with its history, or upload more commits."
        )
        yield Notice("history_short", message)
    if hazards is None:
        yield _SOURCES_NOT_SEEN
