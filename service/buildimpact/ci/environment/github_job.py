"""Read a job of GitHub Actions from its variables and its event."""

import re
from dataclasses import replace

from buildimpact.ci.environment.github_event import Event, Pull, Repository, WorkflowRun, read_event
from buildimpact.ci.environment.values import FORGE_TOKEN, Environ, branch_in, commit_in, time_in
from buildimpact.ci.forges import Thread
from buildimpact.ci.job import Job, PullRequest

GITHUB_ACTIONS = "GitHub Actions"


def github_job(env: Environ) -> Job:
    event = read_event(env.get("GITHUB_EVENT_PATH"))
    ref = env.get("GITHUB_REF") or (
        env.get("GITHUB_REF_NAME") if env.get("GITHUB_REF_TYPE") != "tag" else None
    )
    job = Job(
        service=GITHUB_ACTIONS,
        commit=commit_in(env.get("GITHUB_SHA")),
        branch=branch_in(ref),
        default_branch=event.repository.default_branch if event.repository else None,
    )
    if event.workflow_run:
        return _after_run(env, job, event, event.workflow_run)
    if event.merge_group:
        return replace(job, previous=commit_in(event.merge_group.base_sha), descends=True)
    pull = event.pull_request or Pull()
    in_ref = re.fullmatch(r"(?:refs/pull/)?(\d+)/merge", ref or "")
    if (number := str(pull.number) if pull.number else in_ref[1] if in_ref else None) is None:
        pushed_at = event.repository.pushed_at if event.repository and event.before else None
        return replace(
            job,
            previous=commit_in(event.before),
            descends=event.forced is False,
            forced=event.forced,
            pushed_at=time_in(pushed_at),
        )
    if pull.merged:
        return job
    on_target = env.get("GITHUB_EVENT_NAME") == "pull_request_target"
    source = pull.head.repo
    name = source.full_name if isinstance(source, Repository) else None
    found = PullRequest(
        number=number,
        target=env.get("GITHUB_BASE_REF") or pull.base.ref,
        target_commit=commit_in(pull.base.sha),
        head=commit_in(pull.head.sha),
        commits=pull.commits,
        title=pull.title,
        from_fork=source is None or name not in (None, env.get("GITHUB_REPOSITORY")),
        merged_for_job=not on_target,
        runs_on_target=on_target,
        thread=github_thread(env, number),
    )
    return replace(job, branch=env.get("GITHUB_HEAD_REF") or pull.head.ref, pull=found)


def _after_run(env: Environ, job: Job, event: Event, run: WorkflowRun) -> Job:
    """Under `workflow_run`, the variables describe the default branch, whatever the first run built."""
    head, own = commit_in(run.head_sha), event.repository or Repository()
    from_fork = run.head_repository is not None and run.head_repository.full_name not in (
        None,
        env.get("GITHUB_REPOSITORY"),
    )
    on_default_branch = not from_fork and run.head_branch == job.branch
    listed = [
        each
        for each in run.pull_requests or ()
        if each and each.number and each.head.ref in (None, run.head_branch) and not from_fork
        if not isinstance(each.base.repo, Repository)
        or each.base.repo.id in (None, own.id or each.base.repo.id)
    ]
    if not (run.event or "").startswith("pull_request") and (on_default_branch or not listed):
        return replace(
            job,
            commit=head,
            branch=run.head_branch,
            previous_untold=run.event == "push",
            pushed_at=run.created_at if run.event == "push" else None,
            unrelated_checkout=None if on_default_branch or head == job.commit else job.commit,
        )
    pull = listed[0] if listed else Pull()
    number = str(pull.number) if pull.number else None
    found = PullRequest(
        number=number,
        target=pull.base.ref,
        target_commit=commit_in(pull.base.sha) or job.commit,
        head=head,
        from_fork=from_fork,
        runs_on_target=True,
        thread=github_thread(env, number) if number else None,
    )
    return replace(job, branch=run.head_branch, pull=found)


def github_thread(env: Environ, number: str) -> Thread | None:
    api_url, repository = env.get("GITHUB_API_URL"), env.get("GITHUB_REPOSITORY")
    token = env.get(FORGE_TOKEN) or env.get("GITHUB_TOKEN") or env.get("GH_TOKEN")
    return Thread("GitHub", api_url, repository, number, token) if api_url and repository else None
