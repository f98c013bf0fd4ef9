import pytest

from buildimpact.ci.environment.ci_services import detect_job, with_pull_request
from buildimpact.ci.forges import Thread
from buildimpact.ci.job import Job
from buildimpact.errors import InputError
from tests.support.pipelines import github_pull, github_push

A, B = "a" * 40, "b" * 40


def variables(text):
    return dict(each.split("=", 1) for each in text.split())


@pytest.mark.parametrize(
    "text",
    [
        f"GITHUB_ACTIONS=true GITHUB_SHA={A} GITHUB_REF=refs/heads/release/2 GITHUB_HEAD_REF=",
        f"GITHUB_ACTIONS=true GITHUB_SHA={A} GITHUB_REF_NAME=release/2",
        f"GITLAB_CI=true CI_COMMIT_SHA={A} CI_COMMIT_REF_NAME=release/2 CI_COMMIT_BEFORE_SHA={'0' * 40}",
        f"JENKINS_URL=x GIT_COMMIT={A} BRANCH_NAME=release/2",
        f"JENKINS_URL=x GIT_COMMIT={A} GIT_BRANCH=origin/release/2",
        f"BUILDKITE=true BUILDKITE_COMMIT={A} BUILDKITE_BRANCH=release/2 "
        "BUILDKITE_PULL_REQUEST=false BUILDKITE_TAG=",
        f"CIRCLECI=true CIRCLE_SHA1={A} CIRCLE_BRANCH=release/2",
        f"TF_BUILD=True BUILD_SOURCEVERSION={A} BUILD_SOURCEBRANCH=refs/heads/release/2",
    ],
)
def test_a_branchs_job_has_its_commit_and_whole_branch_name(text):
    job = detect_job(variables(text))

    assert (job.commit, job.branch, job.previous, job.pull) == (A, "release/2", None, None)


@pytest.mark.parametrize(
    "text",
    [
        f"GITHUB_SHA={A} GITHUB_REF_NAME=7/merge GITHUB_HEAD_REF=fix",
        f"CI_COMMIT_SHA={A} CI_COMMIT_REF_NAME=fix CI_MERGE_REQUEST_IID=7",
        f"GIT_COMMIT={A} CHANGE_BRANCH=fix CHANGE_TARGET=main CHANGE_ID=7",
        f"BUILDKITE_COMMIT={A} BUILDKITE_BRANCH=fix BUILDKITE_PULL_REQUEST=7",
        f"CIRCLE_SHA1={A} CIRCLE_BRANCH=fix CIRCLE_PULL_REQUEST=x/7",
        f"BUILD_SOURCEVERSION={A} SYSTEM_PULLREQUEST_SOURCEBRANCH=fix SYSTEM_PULLREQUEST_PULLREQUESTID=7",
    ],
)
def test_a_container_that_gets_only_the_commits_variables_knows_its_pull_request(text):
    job = detect_job(variables(text))

    assert (job.commit, job.branch, job.pull.number) == (A, "fix", "7")


@pytest.mark.parametrize(
    "text",
    [
        "GITHUB_ACTIONS=true GITHUB_REF=refs/tags/v1 GITHUB_REF_NAME=v1",
        "GITLAB_CI=true CI_COMMIT_REF_NAME=v1 CI_COMMIT_TAG=v1",
        "JENKINS_URL=x BRANCH_NAME=v1 TAG_NAME=v1",
        "BUILDKITE=true BUILDKITE_BRANCH=v1 BUILDKITE_TAG=v1",
        "CIRCLECI=true CIRCLE_TAG=v1",
        "TF_BUILD=True BUILD_SOURCEBRANCH=refs/tags/v1",
    ],
)
def test_a_tag_is_no_branch(text):
    job = detect_job(variables(text))

    assert job.service
    assert job.branch is None


@pytest.mark.parametrize(
    ("own", "fork"),
    [
        (
            "GITLAB_CI=true CI_MERGE_REQUEST_IID=7 CI_MERGE_REQUEST_SOURCE_BRANCH_NAME=fix "
            "CI_MERGE_REQUEST_PROJECT_ID=1 CI_MERGE_REQUEST_SOURCE_PROJECT_ID=1",
            "CI_MERGE_REQUEST_SOURCE_PROJECT_ID=2",
        ),
        ("JENKINS_URL=x CHANGE_ID=7 BRANCH_NAME=PR-7 CHANGE_BRANCH=fix", "CHANGE_FORK=someone"),
        (
            "BUILDKITE=true BUILDKITE_COMMIT=HEAD BUILDKITE_PULL_REQUEST=7 BUILDKITE_BRANCH=fix "
            "BUILDKITE_REPO=git@git.example:Acme/engine.git "
            "BUILDKITE_PULL_REQUEST_REPO=https://git.example/acme/engine",
            "BUILDKITE_PULL_REQUEST_REPO=https://git.example/someone/engine.git",
        ),
        (
            "CIRCLECI=true CIRCLE_BRANCH=fix CIRCLE_PULL_REQUEST=https://git.example/a/b/pull/7",
            "CIRCLE_PR_NUMBER=7",
        ),
        (
            "TF_BUILD=True BUILD_SOURCEBRANCH=refs/pull/7/merge "
            "SYSTEM_PULLREQUEST_SOURCEBRANCH=refs/heads/fix "
            "SYSTEM_PULLREQUEST_PULLREQUESTID=991 SYSTEM_PULLREQUEST_PULLREQUESTNUMBER=7 "
            "SYSTEM_PULLREQUEST_ISFORK=False",
            "SYSTEM_PULLREQUEST_ISFORK=True",
        ),
    ],
)
def test_a_pull_requests_job_has_its_number_and_branch_and_knows_a_fork(own, fork):
    job = detect_job(variables(own))

    assert (job.commit, job.branch, job.pull.number, job.pull.from_fork) == (None, "fix", "7", False)
    assert detect_job(variables(f"{own} {fork}")).pull.from_fork


@pytest.mark.parametrize(
    ("source", "is_fork"), [("acme/engine", False), ("someone/engine", True), (None, True)]
)
def test_githubs_event_tells_a_fork_even_a_deleted_one(tmp_path, source, is_fork):
    assert detect_job(github_pull(tmp_path, A, B, B, source=source)).pull.from_fork is is_fork


def test_a_merged_pull_requests_job_is_one_of_the_target(tmp_path):
    job = detect_job(github_pull(tmp_path, A, B, B, merged=True) | {"GITHUB_REF": "refs/heads/main"})

    assert (job.branch, job.pull) == ("main", None)


def test_a_pull_request_is_known_from_its_ref_when_the_event_file_is_out_of_reach(tmp_path):
    job = detect_job(github_pull(tmp_path, A, B, B) | {"GITHUB_EVENT_PATH": str(tmp_path / "absent")})

    assert (job.pull.number, job.pull.target, job.branch) == ("7", "main", "feature")


def test_a_damaged_event_file_is_named(tmp_path):
    environ = github_push(tmp_path, A)
    (tmp_path / "event.json").write_text('{"before":')

    with pytest.raises(InputError, match=r"event\.json"):
        detect_job(environ)


def test_main_stays_main_on_circleci_while_a_pull_request_is_open_from_it():
    job = detect_job(
        variables("CIRCLECI=true CIRCLE_BRANCH=main CIRCLE_PULL_REQUEST=https://git.example/a/b/pull/7")
    )

    assert job.pull is None


def test_a_forks_pipeline_comments_in_the_project_of_the_merge_request():
    text = (
        "GITLAB_CI=true CI_API_V4_URL=u CI_MERGE_REQUEST_IID=7 CI_PROJECT_ID=2 CI_MERGE_REQUEST_PROJECT_ID=1"
    )

    assert detect_job(variables(f"{text} CI_JOB_TOKEN=job")).pull.thread == Thread(
        "GitLab", "u", "1", "7", None
    )


def test_a_forge_known_only_by_an_address_gets_no_token_meant_for_another():
    text = "JENKINS_URL=x CHANGE_ID=7 CHANGE_URL=https://git.example/a/b/pull/7 GITHUB_TOKEN=other"

    assert detect_job(variables(text)).pull.thread.token is None
    assert detect_job(variables(f"{text} BUILDIMPACT_FORGE_TOKEN=ours")).pull.thread.token == "ours"


def test_a_pull_request_given_by_number_is_commented_on_through_the_jobs_own_forge(tmp_path):
    environ = github_push(tmp_path, A) | {"GITHUB_API_URL": "u", "GITHUB_TOKEN": "t"}

    job = with_pull_request(detect_job(environ), "#9", environ)

    assert job.pull.thread == Thread("GitHub", "u", "acme/engine", "9", "t")


def test_a_pull_request_that_is_neither_number_nor_address_is_refused():
    with pytest.raises(InputError, match="--pull-request"):
        with_pull_request(Job(), "seven", {})
