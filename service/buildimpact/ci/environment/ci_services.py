"""Read the job from each CI service's variables."""

import re
from collections.abc import Callable
from dataclasses import replace

from buildimpact.ci.environment.github_job import GITHUB_ACTIONS, github_job, github_thread
from buildimpact.ci.environment.values import (
    FORGE_TOKEN,
    Environ,
    branch_in,
    commit_in,
    number_in,
    time_in,
    variables_set,
)
from buildimpact.ci.forges import Thread, thread_at
from buildimpact.ci.job import Job, PullRequest
from buildimpact.errors import InputError
from buildimpact.model.history.names import USUAL_TRUNKS

# The branch on which GitHub's merge queue builds an entry. Its name ends with the entry's base.
QUEUE_BRANCH = re.compile(r"gh-readonly-queue/.+/pr-(?P<number>\d+)-(?P<base>\w+)")


def detect_job(environ: Environ) -> Job:
    present = variables_set(environ)
    job = next((read(present) for mark, read in _SERVICES.items() if mark in present), Job())
    if job.pull or not (entry := QUEUE_BRANCH.fullmatch(job.branch or "")):
        return job
    # Any CI service may build the queue's branches, and most know nothing of the queue.
    named = job.previous if job.descends else None
    return replace(job, queued=entry["number"], previous=named or commit_in(entry["base"]), descends=True)


def with_pull_request(job: Job, given: str, environ: Environ) -> Job:
    """Apply --pull-request: a number, or the web address, which also says where to comment."""
    known = job.pull.thread if job.pull else None
    thread = thread_at(given, environ.get(FORGE_TOKEN))
    if (number := thread.number if thread else number_in(given.removeprefix("#"))) is None:
        raise InputError(
            f"--pull-request {given[:120]!r} names no pull request",
            hint="Give its number, or its address on GitHub or GitLab.",
        )
    own = _OWN_THREADS.get(job.service or "")
    if job.pull and job.pull.number == number:
        return replace(
            job, pull=replace(job.pull, thread=thread if thread and thread.token else known or thread)
        )
    # What CI says of a pull request that it gives no number still holds.
    pull = job.pull if job.pull and job.pull.number is None else PullRequest(number=number)
    thread = thread or (own(environ, number) if own else None)
    return replace(job, pull=replace(pull, number=number, thread=thread))


def _gitlab(env: Environ) -> Job:
    job = Job(
        service="GitLab CI",
        commit=commit_in(env.get("CI_COMMIT_SHA")),
        branch=None if "CI_COMMIT_TAG" in env else env.get("CI_COMMIT_REF_NAME"),
        default_branch=env.get("CI_DEFAULT_BRANCH"),
    )
    if external := number_in(env.get("CI_EXTERNAL_PULL_REQUEST_IID")):
        return _gitlab_external(env, job, external)
    if (number := number_in(env.get("CI_MERGE_REQUEST_IID"))) is None:
        pushed_at = env.get("CI_PIPELINE_CREATED_AT") if env.get("CI_PIPELINE_SOURCE") == "push" else None
        return replace(job, previous=commit_in(env.get("CI_COMMIT_BEFORE_SHA")), pushed_at=time_in(pushed_at))
    request = {name.removeprefix("CI_MERGE_REQUEST_"): value for name, value in env.items()}
    # The two branches' commits are given only to merged-results pipelines and merge trains.
    target_commit = commit_in(request.get("TARGET_BRANCH_SHA"))
    pull = PullRequest(
        number=number,
        target=request.get("TARGET_BRANCH_NAME"),
        target_commit=target_commit,
        head=commit_in(request.get("SOURCE_BRANCH_SHA")),
        merge_base=commit_in(request.get("DIFF_BASE_SHA")),
        title=env.get("CI_MERGE_REQUEST_TITLE"),
        from_fork=request.get("SOURCE_PROJECT_ID") not in (None, env.get("CI_MERGE_REQUEST_PROJECT_ID")),
        merged_for_job=target_commit is not None,
        thread=_gitlab_thread(env, number),
    )
    queued = number if request.get("EVENT_TYPE") == "merge_train" else None
    return replace(job, branch=request.get("SOURCE_BRANCH_NAME") or job.branch, pull=pull, queued=queued)


def _gitlab_external(env: Environ, job: Job, number: str) -> Job:
    """A pull request on GitHub, built at its own head. No variable gives an address to comment at."""
    request = {name.removeprefix("CI_EXTERNAL_PULL_REQUEST_"): value for name, value in env.items()}
    pull = PullRequest(
        number=number,
        target=request.get("TARGET_BRANCH_NAME"),
        target_commit=commit_in(request.get("TARGET_BRANCH_SHA")),
        head=commit_in(request.get("SOURCE_BRANCH_SHA")),
        from_fork=request.get("SOURCE_REPOSITORY") not in (None, request.get("TARGET_REPOSITORY")),
    )
    return replace(job, branch=request.get("SOURCE_BRANCH_NAME") or job.branch, pull=pull)


def _gitlab_thread(env: Environ, number: str) -> Thread | None:
    # A fork's pipeline runs in another project than the one that holds the merge request.
    api_url, project = (
        env.get("CI_API_V4_URL"),
        env.get("CI_MERGE_REQUEST_PROJECT_ID") or env.get("CI_PROJECT_ID"),
    )
    token = env.get(FORGE_TOKEN) or env.get("GITLAB_TOKEN")
    return Thread("GitLab", api_url, project, number, token) if api_url and project else None


def _jenkins(env: Environ) -> Job:
    # A job that is not multibranch has only GIT_BRANCH, which starts with the remote's name.
    remote_branch = re.sub(r"^(refs/remotes/)?origin/", "", env.get("GIT_BRANCH", ""))
    branch = env.get("CHANGE_BRANCH") or env.get("BRANCH_NAME") or branch_in(remote_branch)
    job = Job(
        service="Jenkins",
        commit=commit_in(env.get("GIT_COMMIT")),
        branch=None if "TAG_NAME" in env else branch,
    )
    if (number := number_in(env.get("CHANGE_ID"))) is None:
        default_branch = job.branch if env.get("BRANCH_IS_PRIMARY") == "true" else None
        return replace(job, previous=commit_in(env.get("GIT_PREVIOUS_COMMIT")), default_branch=default_branch)
    pull = PullRequest(
        number=number,
        target=env.get("CHANGE_TARGET"),
        title=env.get("CHANGE_TITLE"),
        from_fork="CHANGE_FORK" in env,
        thread=thread_at(env.get("CHANGE_URL", ""), env.get(FORGE_TOKEN)),
    )
    return replace(job, pull=pull)


def _buildkite(env: Environ) -> Job:
    job = Job(
        service="Buildkite",
        commit=commit_in(env.get("BUILDKITE_COMMIT")),
        branch=None if "BUILDKITE_TAG" in env else env.get("BUILDKITE_BRANCH"),
        default_branch=env.get("BUILDKITE_PIPELINE_DEFAULT_BRANCH"),
    )
    if base := commit_in(env.get("BUILDKITE_MERGE_QUEUE_BASE_COMMIT")):
        return replace(job, previous=base, descends=True)
    if (number := number_in(env.get("BUILDKITE_PULL_REQUEST"))) is None:
        return job
    own, source = (
        _repository_path(env.get(name)) for name in ("BUILDKITE_REPO", "BUILDKITE_PULL_REQUEST_REPO")
    )
    on_github = re.search(r"[@/]github\.com[:/]", env.get("BUILDKITE_REPO", ""))
    pull = PullRequest(
        number=number,
        target=env.get("BUILDKITE_PULL_REQUEST_BASE_BRANCH"),
        head=job.commit,
        from_fork=bool(own and source and own != source),
        thread=thread_at(f"https://github.com/{own}/pull/{number}", env.get(FORGE_TOKEN))
        if on_github
        else None,
    )
    return replace(job, pull=pull)


def _repository_path(url: str | None) -> str:
    """`owner/name`, alike for an SSH and an HTTPS address."""
    return "/".join(re.split("[:/]", (url or "").lower().removesuffix(".git"))[-2:])


def _circleci(env: Environ) -> Job:
    job = Job(service="CircleCI", commit=commit_in(env.get("CIRCLE_SHA1")), branch=env.get("CIRCLE_BRANCH"))
    url = env.get("CIRCLE_PULL_REQUEST", "")
    # CIRCLE_PR_NUMBER is set for forks alone.
    from_fork = "CIRCLE_PR_NUMBER" in env
    number = number_in(env.get("CIRCLE_PR_NUMBER") or url.rpartition("/")[2])
    # A branch's build names any pull request that is open from it, even when the branch is the main one.
    if number is None or (job.branch in USUAL_TRUNKS and not from_fork):
        return job
    thread = thread_at(url, env.get(FORGE_TOKEN))
    return replace(job, pull=PullRequest(number=number, head=job.commit, from_fork=from_fork, thread=thread))


def _azure(env: Environ) -> Job:
    request = {name.removeprefix("SYSTEM_PULLREQUEST_"): value for name, value in env.items()}
    job = Job(
        service="Azure Pipelines",
        commit=commit_in(env.get("BUILD_SOURCEVERSION")),
        branch=branch_in(request.get("SOURCEBRANCH") or env.get("BUILD_SOURCEBRANCH")),
    )
    if (number := number_in(request.get("PULLREQUESTNUMBER") or request.get("PULLREQUESTID"))) is None:
        return job
    url = f"{env.get('BUILD_REPOSITORY_URI', '').removesuffix('.git')}/pull/{number}"
    on_github = env.get("BUILD_REPOSITORY_PROVIDER", "").startswith("GitHub")
    pull = PullRequest(
        number=number,
        target=branch_in(request.get("TARGETBRANCH")),
        head=commit_in(request.get("SOURCECOMMITID")),
        from_fork=request.get("ISFORK", "").lower() == "true",
        merged_for_job=True,
        thread=thread_at(url, env.get(FORGE_TOKEN)) if on_github else None,
    )
    return replace(job, pull=pull)


_SERVICES: dict[str, Callable[[Environ], Job]] = {
    "GITHUB_ACTIONS": github_job,
    "GITLAB_CI": _gitlab,
    "BUILDKITE": _buildkite,
    "CIRCLECI": _circleci,
    "TF_BUILD": _azure,
    "JENKINS_URL": _jenkins,
    "JENKINS_HOME": _jenkins,
    # A container may be handed only the variables that describe the commit.
    "GITHUB_SHA": github_job,
    "CI_COMMIT_REF_NAME": _gitlab,
    "CI_MERGE_REQUEST_IID": _gitlab,
    "CI_EXTERNAL_PULL_REQUEST_IID": _gitlab,
    "BUILDKITE_COMMIT": _buildkite,
    "CIRCLE_SHA1": _circleci,
    "BUILD_SOURCEVERSION": _azure,
    "CHANGE_TARGET": _jenkins,
}
_OWN_THREADS = {GITHUB_ACTIONS: github_thread, "GitLab CI": _gitlab_thread}
