"""A stored commit's change, or one on top of it, for the question of what it affects."""

from collections.abc import Sequence

from buildimpact.analysis.affected.change import ChangeToBuild
from buildimpact.errors import NotFoundError
from buildimpact.inputs.compile_database import OBJECT_ENDINGS
from buildimpact.model.paths import glob_matcher
from buildimpact.model.rewriting import with_every_branch
from buildimpact.model.snapshot import Snapshot
from buildimpact.repo_config import parse_config
from buildimpact.schemas.report import Notice, examples
from buildimpact.workflows.stored.loaded_commit import LoadedCommit, Overtaken

_UNKNOWN = Notice(
    "change_unknown",
    "The changed files are not recorded for every commit since the base. Upload each with its changed files.",
)
_EXCLUDED = Notice(
    "units_excluded",
    "The units that [paths] excludes are not stored, so no list names them, and what links them counts as "
    "affected by any change. The affected command reads them from the build folder.",
)


def stored_change(loaded: LoadedCommit, base: str | None, changed: Sequence[str] | None) -> ChangeToBuild:
    """`changed` is a change not yet made."""
    commit, snapshot = loaded.stored.commit, with_every_branch(loaded.snapshot)
    config = parse_config(commit.config)
    obstacles = []
    # The snapshot that tells which files were there before the change.
    before: Snapshot | None = snapshot
    if changed is None:
        try:
            assessment = loaded.against(base)
        except Overtaken:
            raise
        except NotFoundError as error:
            changed = ()
            obstacles.append(Notice("base_unknown", f"The changed files are unknown: {error.message}."))
        else:
            changed, baseline = assessment.changed or (), assessment.baseline
            obstacles += [_UNKNOWN] if assessment.changed is None else []
            before = baseline.snapshot if baseline and not baseline.found.distance else None
            base = baseline.found.requested if baseline else commit.compared_with
    is_excluded, is_ignored = glob_matcher(config.paths.exclude), glob_matcher(config.affected.ignore)
    if excluded := [path for path in changed if is_excluded(path) and not is_ignored(path)]:
        message = f"[paths] excludes these changed files, so their readers are unknown: {examples(excluded)}."
        obstacles.append(Notice("excluded_file_changed", message))
    objects = {
        path for step in snapshot.steps.values() for path in step.inputs if path.endswith(OBJECT_ENDINGS)
    }
    read_throughout = snapshot.units_by_file.keys() & before.units_by_file.keys() if before else set()
    return ChangeToBuild(
        snapshot=snapshot,
        rules=config.affected,
        paths=changed,
        come_or_gone=set(changed) - read_throughout,
        unknown_inputs=objects - snapshot.positions.keys() if config.paths.exclude else (),
        obstacles=obstacles,
        warnings=[_EXCLUDED] if config.paths.exclude else [],
        commit=commit.id,
        base=base,
    )
