"""What a branch's own jobs do to the stored history."""

import pytest

from tests.ci.test_push import codes, push
from tests.support.engine import COSTLY
from tests.support.pipelines import github_pull, github_push


def test_a_branchs_job_is_judged_on_its_push_and_leaves_the_pull_requests_verdict(engine, project, tmp_path):
    main = engine.git("rev-parse", "HEAD")
    push(engine, project.env)
    engine.git("checkout", "-q", "-b", "feature")
    costly = engine.commit(COSTLY)
    push(engine, project.env, status=1)
    head = engine.commit({"README": "Words."})
    push(engine, project.env | github_pull(tmp_path, head, head, main), "--no-comment", status=1)

    own = push(engine, project.env | github_push(tmp_path, head, "refs/heads/feature", before=costly))

    stored = project.get(f"commits/{head}/report")
    assert (own["budget"]["status"], stored["budget"]["status"]) == ("pass", "fail")
    [row] = project.get(f"commits?q={head}")["commits"]
    assert (row["pull_request"], row["pairs_delta"], row["rebuild_units"]) == ("7", 0, 0)


def test_on_jenkins_a_replay_moves_nothing_and_a_force_push_moves_the_head_back(engine, project):
    kept, discarded = engine.git("rev-parse", "HEAD"), engine.commit({})

    def job(commit, previous, remote):
        engine.git("checkout", "-q", "--detach", commit)
        engine.git("update-ref", "refs/remotes/origin/live", remote)
        variables = {"JENKINS_URL": "x", "BRANCH_NAME": "live", "BRANCH_IS_PRIMARY": "true"}
        push(engine, project.env | variables | {"GIT_COMMIT": commit, "GIT_PREVIOUS_COMMIT": previous})
        return project.get("hotspots")["newest"]

    assert [job(kept, "", kept), job(discarded, kept, discarded)] == [kept, discarded]
    assert job(kept, discarded, remote=discarded) == discarded
    assert job(kept, discarded, remote=kept) == kept


@pytest.mark.parametrize(("chosen", "shown"), [(None, "topic"), ("live", "live")])
def test_the_projects_own_default_branch_comes_before_that_of_its_ci(chosen, shown, engine, project, server):
    path = f"/api/v1/projects/{project.env['BUILDIMPACT_PROJECT']}"
    push(engine, project.env, "--branch", "live")
    engine.commit({})
    push(engine, project.env, "--branch", "topic")
    assert "default_branch_guessed" in codes(project.get("hotspots"))

    push(engine, project.env | {"CI_COMMIT_REF_NAME": "topic", "CI_DEFAULT_BRANCH": "topic"})
    server.request("PATCH", path, server.token(), json={"default_branch": chosen})

    hotspots = project.get("hotspots")
    assert (hotspots["branch"], "default_branch_guessed" in codes(hotspots)) == (shown, False)


def test_a_request_moves_a_branch_to_and_fro_but_only_to_a_recorded_commit(engine, project, server):
    path = f"/api/v1/projects/{project.env['BUILDIMPACT_PROJECT']}/branches/release/1"
    commits = []
    for _ in range(2):
        commits.append(engine.commit({}))
        push(engine, project.env, "--branch", "release/1")

    def move(head):
        response = server.request("PUT", path, project.env["BUILDIMPACT_TOKEN"], json={"head": head})
        return response.status, project.get("branches/release/1")["head"]

    assert [move(each) for each in commits * 2] == [(200, each) for each in commits * 2]
    assert [move("a" * 40), move("HEAD")] == [(404, commits[1]), (422, commits[1])]
