"""A pull request's life, with real git, a real build, the real service and a stand-in for the forge."""

import pytest

from tests.support.builds import CMakeBuild
from tests.support.engine import COSTLY, ENGINE, FIXED
from tests.support.forge import GitHub, GitLab
from tests.support.git import Checkout
from tests.support.pipelines import github_pull, github_push, trial_merge
from tests.support.server import Server
from tests.support.tools import buildimpact


class Runner:
    """Fetches a commit into its workspace, builds it, and pushes."""

    def __init__(self, origin, server, folder):
        self.workspace = Checkout.create(folder)
        self.workspace.git("remote", "add", "origin", origin.folder.as_uri())
        self.token = server.token("engine", "write")
        self.url = server.url
        self.build = None

    def run(self, commit, environ, *fetch):
        self.workspace.git("fetch", "-q", "origin", *fetch)
        self.workspace.git("checkout", "-q", "--detach", commit)
        self.build = self.build or CMakeBuild(self.workspace.folder)
        self.build.build()
        flags = ("--url", self.url, "--project", "engine")
        environ = {"BUILDIMPACT_TOKEN": self.token, **environ}
        done = buildimpact("push", "build", *flags, cwd=self.workspace.folder, env=environ)
        assert self.token not in done.stdout + done.stderr
        return done


@pytest.fixture
def server(tmp_path):
    with Server(f"sqlite:///{tmp_path}/service.db") as running:
        yield running


@pytest.fixture
def origin(tmp_path):
    checkout = Checkout.create(tmp_path / "origin")
    checkout.commit(ENGINE, "Start")
    return checkout


def test_on_github_a_depth_two_merge_fails_and_its_fix_passes_under_one_comment(origin, server, tmp_path):
    start = origin.git("rev-parse", "HEAD")
    # Main has moved on since the event's base. Its own new include is not the pull request's.
    main = origin.commit({"src/gpu.c": '#include "gpu.h"\n#include "mesh.h"\n'}, "Draw on the GPU")
    runner = Runner(origin, server, tmp_path / "workspace")
    first = runner.run(main, github_push(tmp_path, main), "--depth=2", main)
    assert first.returncode == 0, first.stderr
    assert "no snapshot of the base" in first.stdout
    origin.git("checkout", "-q", "-b", "feature", start)
    summary = tmp_path / "summary.md"

    with GitHub() as forge:

        def propose(files, subject):
            head = origin.commit(files, subject)
            merge = trial_merge(origin, main, head)
            given = {
                "GITHUB_API_URL": forge.url,
                "GITHUB_TOKEN": "writer",
                "GITHUB_STEP_SUMMARY": str(summary),
            }
            return merge, runner.run(
                merge, github_pull(tmp_path, merge, head, start) | given, "--depth=2", merge
            )

        merge, failed = propose(COSTLY, "Use the GPU in meshes")
        assert failed.returncode == 1, failed.stderr
        assert "include/mesh.h:3: The change adds 6 pairs" in failed.stdout
        assert "\n::error file=include/mesh.h,line=3," in failed.stdout
        assert "src/gpu.c" not in failed.stdout
        link = f"{server.url}/projects/engine/commits/{merge}?variant=default"
        [comment] = forge.bodies
        for text in (comment, summary.read_text()):
            assert "`include/mesh.h:3`" in text
            assert "rebuilds 4 of 4 units" in text
            assert link in text

        _, passed = propose(FIXED, "Declare it instead")
        assert passed.returncode == 0, passed.stderr
        [comment] = forge.bodies
        assert "Within budget." in comment
        assert [each for each in forge.methods if each != "GET"] == ["POST", "PATCH"]

    rows = server.request("GET", "/api/v1/projects/engine/commits", runner.token).json()["commits"]
    assert {(row["subject"], row["branch"], row["pull_request"], row["budget_status"]) for row in rows} == {
        ("Draw on the GPU", "main", None, "no_baseline"),
        ("Use the GPU in meshes", "feature", "7", "fail"),
        ("Declare it instead", "feature", "7", "pass"),
    }
    assert server.request("GET", link.removeprefix(server.url), runner.token).status == 200


def test_on_gitlab_the_authors_head_fails_and_its_fix_passes_under_one_note(origin, server, tmp_path):
    main = origin.git("rev-parse", "HEAD")
    runner = Runner(origin, server, tmp_path / "workspace")
    first = runner.run(main, {"GITLAB_CI": "true", "CI_COMMIT_SHA": main, "CI_COMMIT_REF_NAME": "main"})
    assert first.returncode == 0, first.stderr
    origin.git("checkout", "-q", "-b", "feature")

    with GitLab() as forge:

        def propose(files):
            head = origin.commit(files)
            environ = {
                "GITLAB_CI": "true",
                "CI_COMMIT_SHA": head,
                "CI_COMMIT_REF_NAME": "feature",
                "CI_MERGE_REQUEST_IID": "7",
                "CI_MERGE_REQUEST_DIFF_BASE_SHA": main,
                "CI_MERGE_REQUEST_PROJECT_ID": "42",
                "CI_API_V4_URL": f"{forge.url}/api/v4",
                "BUILDIMPACT_FORGE_TOKEN": "writer",
            }
            return runner.run(head, environ)

        # A later, harmless commit does not get the first one past the gate.
        for files in (COSTLY, {"README": "Engine\n"}):
            failed = propose(files)
            assert failed.returncode == 1, failed.stderr
            assert "rebuilds 3 of 4 units" in failed.stdout
            [note] = forge.bodies
            assert "`include/mesh.h:3`" in note

        passed = propose(FIXED)
        assert passed.returncode == 0, passed.stderr
        [note] = forge.bodies
        assert "Within budget." in note
