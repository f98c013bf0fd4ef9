"""Each CI service's job is judged on all that its pull request adds, and an override outlives a squash."""

from types import SimpleNamespace

import pytest

from tests.ci.test_push import codes, push
from tests.support.engine import COSTLY
from tests.support.pipelines import fetched, github_job, github_pull, github_push
from tests.support.tools import buildimpact

OVERRIDE = "Buildimpact-Override: until the split"


@pytest.fixture
def change(engine, project):
    """Main is recorded. Of the pull request's two commits, the first is over budget."""
    base = engine.git("rev-parse", "HEAD")
    push(engine, project.env)
    engine.git("checkout", "-q", "-b", "feature")
    engine.commit(COSTLY)
    return SimpleNamespace(base=base, head=engine.commit({"README": "Words."}))


def queue_branch(base):
    return f"gh-readonly-queue/main/pr-7-{base}"


def workflow_run(folder, change, **fields):
    listed = [{"number": 7, "head": {"ref": "feature"}, "base": {"ref": "main", "sha": change.base}}]
    run = {
        "event": "pull_request",
        "head_sha": change.head,
        "head_branch": "feature",
        "pull_requests": listed,
    }
    return github_job(folder, "workflow_run", change.base, "refs/heads/main", {"workflow_run": run | fields})


FORK = {"pull_requests": [], "head_branch": "main", "head_repository": {"full_name": "someone/engine"}}
JOBS = {
    "Buildkite's queue": lambda _folder, change: {
        "BUILDKITE": "true",
        "BUILDKITE_COMMIT": change.head,
        "BUILDKITE_BRANCH": queue_branch(change.base),
        "BUILDKITE_PULL_REQUEST": "false",
        "BUILDKITE_MERGE_QUEUE_BASE_COMMIT": change.base,
    },
    "a queue's branch on CircleCI": lambda _folder, change: {
        "CIRCLE_SHA1": change.head,
        "CIRCLE_BRANCH": queue_branch(change.base),
    },
    "GitLab's external pull request": lambda _folder, change: {
        "GITLAB_CI": "true",
        "CI_COMMIT_SHA": change.head,
        "CI_EXTERNAL_PULL_REQUEST_IID": "7",
        "CI_EXTERNAL_PULL_REQUEST_SOURCE_BRANCH_NAME": "feature",
        "CI_EXTERNAL_PULL_REQUEST_SOURCE_BRANCH_SHA": change.head,
        "CI_EXTERNAL_PULL_REQUEST_TARGET_BRANCH_NAME": "main",
        "CI_EXTERNAL_PULL_REQUEST_TARGET_BRANCH_SHA": change.base,
    },
    "workflow_run": workflow_run,
    "workflow_run after a push to a pull request": lambda *job: workflow_run(*job, event="push"),
    "workflow_run after a queue's run": lambda folder, change: workflow_run(
        folder, change, event="merge_group", head_branch=queue_branch(change.base), pull_requests=[]
    ),
    "workflow_run after a fork's run": lambda *job: workflow_run(*job, **FORK),
}


@pytest.mark.parametrize("name", JOBS)
def test_a_change_whose_first_commit_is_over_budget_fails(name, engine, project, change, tmp_path):
    workspace = fetched(engine, tmp_path / "workspace", change.head)

    report = push(workspace, project.env | JOBS[name](tmp_path, change), "--no-comment", status=1)

    assert (report["base"]["commit"], report["growth"]["pairs_delta"]) == (change.base, 6)
    assert project.get("branches/main")["head"] == change.base
    found = [row["commit"] for row in project.get("commits?q=%237")["commits"]]
    assert found == ([] if "fork" in name else [change.head])


@pytest.mark.parametrize("branch", ["main", "feature"])
def test_workflow_run_judges_all_commits_of_a_push_and_a_rerun_agrees(
    branch, engine, project, change, tmp_path
):
    job = workflow_run(tmp_path, change, event="push", head_branch=branch, pull_requests=[])

    reports = [push(engine, project.env | job, status=1) for _ in range(2)]

    assert [(each["base"]["commit"], each["base"]["distance"]) for each in reports] == [(change.base, 0)] * 2
    assert project.get(f"branches/{branch}")["head"] == change.head


@pytest.mark.parametrize("fields", [{}, FORK, {"event": "push", "pull_requests": []}])
def test_workflow_run_refuses_its_default_checkout(fields, engine, project, change, tmp_path):
    engine.git("checkout", "-q", "main")

    done = buildimpact(
        "push", ".", cwd=engine.folder, env=project.env | workflow_run(tmp_path, change, **fields)
    )

    assert (done.returncode, "workflow_run.head_sha" in done.stderr) == (2, True)


def squash(engine, message):
    engine.git("checkout", "-q", "main")
    engine.git("merge", "-q", "--squash", "feature")
    return engine.commit({}, message)


def test_an_override_in_the_middle_of_a_squashed_message_counts(engine, project, change, tmp_path):
    commit = squash(engine, f"Draw (#7)\n\n* Use it\n\n{OVERRIDE}\n\n* Explain\n\nCo-authored-by: A <a@b.c>")

    report = push(engine, project.env | github_push(tmp_path, commit, before=change.base))

    assert report["budget"]["override"] == "until the split"


def accept(engine, project, change, folder):
    head = engine.commit({}, f"Accept\n\n{OVERRIDE}")
    push(engine, project.env | github_pull(folder, head, head, change.base), "--no-comment")


def test_an_override_that_a_queue_squashed_away_passes_the_queue_and_then_main(
    engine, project, change, tmp_path
):
    accept(engine, project, change, tmp_path)
    commit = squash(engine, "Draw")
    ref, event = f"refs/heads/{queue_branch(change.base)}", {"merge_group": {"base_sha": change.base}}

    queued = push(engine, project.env | github_job(tmp_path, "merge_group", commit, ref, event))
    landed = push(engine, project.env | github_push(tmp_path, commit, before=change.base))

    assert queued["budget"]["override"] == landed["budget"]["override"] == "until the split"
    [row, _] = project.get("commits?branch=main")["commits"]
    assert (row["pull_request"], row["budget_status"], row["override"]) == ("7", "fail", "until the split")


@pytest.mark.parametrize(
    ("message", "status"),
    [
        ("Draw (#7)", 0),
        ("Merged PR 7: Draw", 0),
        ("Merge branch 'feature'\n\nSee merge request acme/engine!7", 0),
        ("Draw (#70)", 1),
        ("Draw\n\nLike the last one (#7)", 1),
    ],
)
def test_a_squashed_commit_has_the_override_of_the_pull_request_that_it_lands(
    message, status, engine, project, change, tmp_path
):
    accept(engine, project, change, tmp_path)
    commit = squash(engine, message)

    push(engine, project.env | github_push(tmp_path, commit, before=change.base), status=status)


def test_an_override_that_was_withdrawn_does_not_pass_the_squash(engine, project, change, tmp_path):
    accept(engine, project, change, tmp_path)
    engine.git("reset", "-q", "--hard", change.head)
    head = engine.commit({"README": "Other words."})
    push(engine, project.env | github_pull(tmp_path, head, head, change.base), "--no-comment", status=1)
    commit = squash(engine, "Draw (#7)")

    push(engine, project.env | github_push(tmp_path, commit, before=change.base), status=1)


@pytest.mark.parametrize("token", ["$(BUILDIMPACT_TOKEN)", "$(secrets.build-impact)", "${BUILDIMPACT_TOKEN}"])
def test_a_secret_that_a_forks_job_gets_unexpanded_is_no_token(token, engine, project, change):
    request = {"ISFORK": "True", "PULLREQUESTNUMBER": "7", "TARGETBRANCH": "main"}
    job = {"TF_BUILD": "True"} | {f"SYSTEM_PULLREQUEST_{name}": value for name, value in request.items()}

    report = push(engine, project.env | job | {"BUILDIMPACT_TOKEN": token}, status=1)

    assert "not_uploaded" in codes(report)
