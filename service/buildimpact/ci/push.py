"""Get a commit's report: from the service if it can be had, and otherwise from the checkout."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from buildimpact.analysis.paging import Page
from buildimpact.ci.built_commit import Description, Given, describe, has_no_commit
from buildimpact.ci.job import Job
from buildimpact.ci.service.client import RefusedError, Service
from buildimpact.errors import InputError, UnavailableError
from buildimpact.inputs.checkout.blind_spots import with_probes
from buildimpact.inputs.checkout.other_commit import checked_against_checkout
from buildimpact.inputs.checkout.symlinks import behind_links
from buildimpact.inputs.checkout.system.unpriced import unpriced_includes
from buildimpact.inputs.pipeline import InputRequest, LocalInput, load_input_settings
from buildimpact.inputs.source_tree import from_root
from buildimpact.model.codec.whole_snapshot import content_id
from buildimpact.model.history.commit import Commit
from buildimpact.render.numbers import size
from buildimpact.schemas.report import Notice, Report
from buildimpact.sources.git import changes
from buildimpact.sources.git.places import source_prefix, submodules_at
from buildimpact.sources.git.repository import Repository
from buildimpact.workflows.local.commit_range import CommitRange
from buildimpact.workflows.local.subject import LocalSubject

NOT_UPLOADED = "not_uploaded"


@dataclass(frozen=True, kw_only=True)
class Push:
    # None for a fork's job, which has no secrets.
    service: Service | None
    has_token: bool
    project: str | None
    variant: str
    job: Job
    given: Given
    limit: int
    jobs: int
    replace: bool = False
    allow_offline: bool = False


@dataclass(frozen=True)
class Outcome:
    report: Report
    # None if the service has no record of it.
    link: str | None


def push_snapshot(
    push: Push, request: InputRequest, opened: LocalInput, say: Callable[[str], None]
) -> Outcome:
    checkout = opened.repository or _checkout_here()
    if checkout and opened.tree is None and opened.settings.config_text is None:
        opened = replace(opened, settings=load_input_settings(request, checkout.folder))
    given = push.given
    if given.changed is not None:
        given = replace(given, changed=[from_root(path, opened.tree) for path in given.changed])
    if has_no_commit(checkout, push.job, given):
        checkout, given = None, replace(given, commit=content_id(opened.snapshot))
        say("There is no git commit here, so the snapshot is named after its content.")
    described = describe(checkout, push.job, given, recognised=opened.repository is not None)
    say(described.summary)
    commit = msgspec.structs.replace(described.commit, config=opened.settings.config_text)
    if opened.repository:
        prefix, submodules = source_prefix(opened.repository), submodules_at(opened.repository, commit.id)
        commit = msgspec.structs.replace(commit, source_prefix=prefix, submodules=submodules)
    if commit.changed and (linked := behind_links(commit.changed, opened.tree, opened.snapshot)):
        commit = msgspec.structs.replace(commit, changed=(*commit.changed, *linked))
    as_read = opened
    if opened.repository:
        opened = replace(
            opened, snapshot=checked_against_checkout(opened.snapshot, opened.repository, commit.id)
        )
    if push.service is None:
        return _locally(push, opened, described, "A fork's job has no token for the service.")
    try:
        report = _from_service(push, push.service, commit, described.lands, opened, say)
    except RefusedError:
        if push.has_token:
            raise
        return _locally(
            push, opened, described, "The service wants a token, and BUILDIMPACT_TOKEN is not set."
        )
    except UnavailableError as error:
        if not push.allow_offline:
            hint = f"{error.hint or ''} With --allow-offline the change is judged locally instead."
            raise UnavailableError(error.message, hint=hint.strip()) from error
        return _locally(push, opened, described, f"The upload failed: {error.message.rstrip('.')}.")
    if push.job.previous_untold and report.base and report.base.distance and push.given == Given():
        say("Its parent has no snapshot, so the push is taken to start after the last commit that has one.")
        job = replace(push.job, previous=report.base.commit, descends=True, previous_untold=False)
        return push_snapshot(replace(push, job=job), request, as_read, say)
    warnings = (*described.warnings, *_depth_advice(checkout, commit, report), *report.warnings)
    return Outcome(msgspec.structs.replace(report, warnings=warnings), push.service.link(commit.id))


def _checkout_here() -> Repository | None:
    repository = Repository.at(Path())
    return repository.top() if repository else None


def _from_service(
    push: Push,
    service: Service,
    commit: Commit,
    lands: str | None,
    opened: LocalInput,
    say: Callable[[str], None],
) -> Report:
    query: dict[str, object] = {"limit": push.limit, "jobs": push.jobs}
    service.start_exchange()
    # A tag, or a new branch, builds a commit of the main line again. It must stay in that line's history.
    if trunk := _recorded_trunk(push, service, commit):
        if push.job.service and push.job.pull is None and push.given == Given() and not push.replace:
            say(f"It is already recorded on {trunk}, and is left as it is.")
            return service.report(commit.id, query)
        commit = msgspec.structs.replace(commit, branch=trunk, pushes=())
    if lands and commit.override is None:
        # The commit that held the trailer may have been squashed away.
        commit = msgspec.structs.replace(commit, override=service.recorded_override(lands))
    query |= {"replace": "true"} if push.replace else {}
    snapshot = with_probes(opened.snapshot, opened.tree, opened.build_dir) if opened.tree else opened.snapshot
    repository, base = opened.repository, commit.compared_with
    if (
        repository
        and base
        and (unpriced := unpriced_includes(opened.settings.config.budget, snapshot, repository, base))
    ):
        snapshot = replace(snapshot, warnings=(*snapshot.warnings, *unpriced))
    report = service.upload_snapshot(commit, snapshot, query, default_branch=push.job.default_branch)
    say(f"Uploaded {size(service.uploaded_bytes)}.")
    return report


def _recorded_trunk(push: Push, service: Service, commit: Commit) -> str | None:
    if push.given.branch or push.job.is_trunk(commit.branch):
        return None
    try:
        branch = service.recorded_branch(commit.id)
    except (RefusedError, InputError):
        # Whatever is wrong, the upload will meet it too, and report it.
        return None
    return branch if push.job.is_trunk(branch) else None


def _depth_advice(checkout: Repository | None, commit: Commit, report: Report) -> list[Notice]:
    """What a deeper clone might have changed, where the clone did hold the base."""
    if checkout is None or commit.changed is None or not changes.is_shallow(checkout):
        return []
    if report.base is None and commit.compared_with:
        problem = "The base has no snapshot, and this clone knows too few of its ancestors to find one."
    elif report.budget.blocks and commit.pull_request:
        problem = f"A {changes.OVERRIDE_TRAILER} trailer counts only in commits that this clone holds."
        return [Notice("shallow_clone", f"{problem} Put it in the newest one.")]
    else:
        return []
    return [Notice("shallow_clone", f"{problem} {changes.DEEPEN}")]


def _locally(push: Push, opened: LocalInput, described: Description, cause: str) -> Outcome:
    commit, repository = described.commit, opened.repository
    base = commit.compared_with
    change = None
    if repository and base and repository.resolve(base):
        # The snapshot is of the working tree, so that is what is worked back from.
        change = changes.diff(repository, base)
    notice = Notice(NOT_UPLOADED, f"{cause} The change was judged locally, and nothing was recorded.")
    ends = CommitRange(commit.id, base, change, commit.override, [notice, *described.warnings])
    assessment = replace(
        LocalSubject(opened).assess_range(ends, commit.changed), project=push.project, variant=push.variant
    )
    return Outcome(assessment.report(Page(push.limit), push.jobs), None)
