"""Read the job from each CI service's variables."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace

from buildimpact.ci.forges import Thread, thread_at
from buildimpact.ci.github_event import Pull, Repository, read_event
from buildimpact.ci.job import Job, PullRequest
from buildimpact.errors import InputError
from buildimpact.model.names import COMMIT_PATTERN, USUAL_TRUNKS

FORGE_TOKEN = "BUILDIMPACT_FORGE_TOKEN"
GITHUB_ACTIONS = "GitHub Actions"

Environ = Mapping[str, str]


def detect_job(environ: Environ) -> Job:
    present = {name: value.strip() for name, value in environ.items() if value.strip()}
    return next((read(present) for mark, read in _SERVICES.items() if mark in present), Job())


def with_pull_request(job: Job, given: str, environ: Environ) -> Job:
    """Apply --pull-request: a number, or the web address, which also says where to comment."""
    known = job.pull.thread if job.pull else None
    thread = thread_at(given, environ.get(FORGE_TOKEN))
    if (number := thread.number if thread else _number(given.removeprefix("#"))) is None:
        raise InputError(
            f"--pull-request {given[:120]!r} names no pull request",
            hint="Give its number, or its address on GitHub or GitLab.",
        )
    if job.pull and job.pull.number == number:
        return replace(
            job, pull=replace(job.pull, thread=thread if thread and thread.token else known or thread)
        )
    own = _OWN_THREADS.get(job.service or "")
    return replace(
        job, pull=PullRequest(number=number, thread=thread or (own(environ, number) if own else None))
    )


def _commit(text: str | None) -> str | None:
    """Services write all zeros, `HEAD` or nothing where they know no commit."""
    return text.lower() if text and re.fullmatch(COMMIT_PATTERN, text) and text.strip("0") else None


def _number(text: str | None) -> str | None:
    return text if text and text.isascii() and text.isdecimal() else None


def _branch(ref: str | None) -> str | None:
    name = (ref or "").removeprefix("refs/heads/")
    return None if name.startswith("refs/") else name or None


def _github(env: Environ) -> Job:
    event = read_event(env.get("GITHUB_EVENT_PATH"))
    ref = env.get("GITHUB_REF") or (
        env.get("GITHUB_REF_NAME") if env.get("GITHUB_REF_TYPE") != "tag" else None
    )
    job = Job(
        service=GITHUB_ACTIONS,
        commit=_commit(env.get("GITHUB_SHA")),
        branch=_branch(ref),
        default_branch=event.repository.default_branch if event.repository else None,
    )
    if event.merge_group:
        return replace(job, previous=_commit(event.merge_group.base_sha), descends=True)
    pull = event.pull_request or Pull()
    in_ref = re.fullmatch(r"(?:refs/pull/)?(\d+)/merge", ref or "")
    if (number := str(pull.number) if pull.number else in_ref[1] if in_ref else None) is None:
        return replace(job, previous=_commit(event.before), descends=event.forced is False)
    if pull.merged:
        return job
    on_target = env.get("GITHUB_EVENT_NAME") == "pull_request_target"
    source = pull.head.repo
    name = source.full_name if isinstance(source, Repository) else None
    found = PullRequest(
        number=number,
        target=env.get("GITHUB_BASE_REF") or pull.base.ref,
        target_commit=_commit(pull.base.sha),
        head=_commit(pull.head.sha),
        commits=pull.commits,
        title=pull.title,
        from_fork=source is None or name not in (None, env.get("GITHUB_REPOSITORY")),
        merged_for_job=not on_target,
        runs_on_target=on_target,
        thread=_github_thread(env, number),
    )
    return replace(job, branch=env.get("GITHUB_HEAD_REF") or pull.head.ref, pull=found)


def _github_thread(env: Environ, number: str) -> Thread | None:
    api_url, repository = env.get("GITHUB_API_URL"), env.get("GITHUB_REPOSITORY")
    token = env.get(FORGE_TOKEN) or env.get("GITHUB_TOKEN") or env.get("GH_TOKEN")
    return Thread("GitHub", api_url, repository, number, token) if api_url and repository else None


def _gitlab(env: Environ) -> Job:
    job = Job(
        service="GitLab CI",
        commit=_commit(env.get("CI_COMMIT_SHA")),
        branch=None if "CI_COMMIT_TAG" in env else env.get("CI_COMMIT_REF_NAME"),
        default_branch=env.get("CI_DEFAULT_BRANCH"),
    )
    if (number := _number(env.get("CI_MERGE_REQUEST_IID"))) is None:
        return replace(job, previous=_commit(env.get("CI_COMMIT_BEFORE_SHA")))
    request = {name.removeprefix("CI_MERGE_REQUEST_"): value for name, value in env.items()}
    # The two branches' commits are given only to merged-results pipelines and merge trains.
    target_commit = _commit(request.get("TARGET_BRANCH_SHA"))
    pull = PullRequest(
        number=number,
        target=request.get("TARGET_BRANCH_NAME"),
        target_commit=target_commit,
        head=_commit(request.get("SOURCE_BRANCH_SHA")),
        merge_base=_commit(request.get("DIFF_BASE_SHA")),
        title=env.get("CI_MERGE_REQUEST_TITLE"),
        from_fork=request.get("SOURCE_PROJECT_ID") not in (None, env.get("CI_MERGE_REQUEST_PROJECT_ID")),
        merged_for_job=target_commit is not None,
        thread=_gitlab_thread(env, number),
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
    branch = env.get("CHANGE_BRANCH") or env.get("BRANCH_NAME") or _branch(remote_branch)
    job = Job(
        service="Jenkins", commit=_commit(env.get("GIT_COMMIT")), branch=None if "TAG_NAME" in env else branch
    )
    if (number := _number(env.get("CHANGE_ID"))) is None:
        return replace(job, previous=_commit(env.get("GIT_PREVIOUS_COMMIT")))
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
        commit=_commit(env.get("BUILDKITE_COMMIT")),
        branch=None if "BUILDKITE_TAG" in env else env.get("BUILDKITE_BRANCH"),
        default_branch=env.get("BUILDKITE_PIPELINE_DEFAULT_BRANCH"),
    )
    if (number := _number(env.get("BUILDKITE_PULL_REQUEST"))) is None:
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
    job = Job(service="CircleCI", commit=_commit(env.get("CIRCLE_SHA1")), branch=env.get("CIRCLE_BRANCH"))
    url = env.get("CIRCLE_PULL_REQUEST", "")
    # CIRCLE_PR_NUMBER is set for forks alone.
    from_fork = "CIRCLE_PR_NUMBER" in env
    number = _number(env.get("CIRCLE_PR_NUMBER") or url.rpartition("/")[2])
    # A branch's build names any pull request that is open from it, even when the branch is the main one.
    if number is None or (job.branch in USUAL_TRUNKS and not from_fork):
        return job
    thread = thread_at(url, env.get(FORGE_TOKEN))
    return replace(job, pull=PullRequest(number=number, head=job.commit, from_fork=from_fork, thread=thread))


def _azure(env: Environ) -> Job:
    request = {name.removeprefix("SYSTEM_PULLREQUEST_"): value for name, value in env.items()}
    job = Job(
        service="Azure Pipelines",
        commit=_commit(env.get("BUILD_SOURCEVERSION")),
        branch=_branch(request.get("SOURCEBRANCH") or env.get("BUILD_SOURCEBRANCH")),
    )
    if (number := _number(request.get("PULLREQUESTNUMBER") or request.get("PULLREQUESTID"))) is None:
        return job
    url = f"{env.get('BUILD_REPOSITORY_URI', '').removesuffix('.git')}/pull/{number}"
    on_github = env.get("BUILD_REPOSITORY_PROVIDER", "").startswith("GitHub")
    pull = PullRequest(
        number=number,
        target=_branch(request.get("TARGETBRANCH")),
        head=_commit(request.get("SOURCECOMMITID")),
        from_fork=request.get("ISFORK", "").lower() == "true",
        merged_for_job=True,
        thread=thread_at(url, env.get(FORGE_TOKEN)) if on_github else None,
    )
    return replace(job, pull=pull)


_SERVICES: dict[str, Callable[[Environ], Job]] = {
    "GITHUB_ACTIONS": _github,
    "GITLAB_CI": _gitlab,
    "BUILDKITE": _buildkite,
    "CIRCLECI": _circleci,
    "TF_BUILD": _azure,
    "JENKINS_URL": _jenkins,
    "JENKINS_HOME": _jenkins,
    # A container may be handed only the variables that describe the commit.
    "GITHUB_SHA": _github,
    "CI_COMMIT_REF_NAME": _gitlab,
    "CI_MERGE_REQUEST_IID": _gitlab,
    "BUILDKITE_COMMIT": _buildkite,
    "CIRCLE_SHA1": _circleci,
    "BUILD_SOURCEVERSION": _azure,
    "CHANGE_TARGET": _jenkins,
}
_OWN_THREADS = {GITHUB_ACTIONS: _github_thread, "GitLab CI": _gitlab_thread}
