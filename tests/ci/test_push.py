"""`push` and `backfill --url` against the real service."""

import json
import socket

import pytest

from tests.support.engine import COSTLY, ENGINE, FIXED
from tests.support.forge import GitHub, Reply, StandIn
from tests.support.git import Checkout
from tests.support.pipelines import fetched, github_pull, github_push, trial_merge
from tests.support.server import Server
from tests.support.tools import answer, buildimpact, write_files


def push(checkout, env, *flags, status=0):
    return answer("push", ".", *flags, cwd=checkout.folder, env=env, status=status)


def codes(report):
    return {each["code"] for each in report["warnings"]}


def proposed(engine, tmp_path, depth=2, message="Change", files=COSTLY, **fields):
    """A pull request's workspace and variables."""
    main = engine.git("rev-parse", "main")
    engine.git("checkout", "-q", "-b", "feature")
    head = engine.commit(files, message)
    merge = trial_merge(engine, main, head)
    return fetched(engine, tmp_path / "workspace", merge, depth), github_pull(
        tmp_path, merge, head, main, **fields
    )


def test_at_depth_one_the_budget_still_holds_and_no_rebuild_is_claimed(engine, project, tmp_path):
    push(engine, project.env)
    workspace, job = proposed(engine, tmp_path, depth=1)

    report = push(workspace, project.env | job, status=1)

    assert (report["rebuild"], report["regressions"][0]["line"]) == (None, 3)
    assert "shallow_clone" in codes(report)


def test_an_override_trailer_passes_the_gate_with_its_reason(engine, project, tmp_path):
    push(engine, project.env)
    workspace, job = proposed(engine, tmp_path, message="Use it\n\nBuildimpact-Override: until the split")

    budget = push(workspace, project.env | job)["budget"]

    assert (budget["status"], budget["override"]) == ("fail", "until the split")


def test_a_base_without_a_snapshot_gives_way_to_its_ancestor_whose_successors_are_not_blamed(engine, project):
    push(engine, project.env)
    engine.commit(COSTLY)
    engine.commit({})
    engine.commit({"src/gpu.c": '#include "gpu.h"\nint gpu;\n'})

    report = push(engine, project.env)

    assert (report["base"]["distance"], report["regressions"], report["budget"]["status"]) == (2, [], "pass")


def test_an_empty_commit_changes_nothing_which_is_not_unknown(engine, project):
    engine.commit({})

    assert push(engine, project.env)["rebuild"]["units"] == 0


def test_a_fork_is_judged_locally_and_its_read_only_token_falls_back_to_the_summary(engine, tmp_path):
    workspace, job = proposed(engine, tmp_path, files=FIXED, source="someone/engine")
    summary = tmp_path / "summary.md"
    with GitHub() as forge:
        job |= {"GITHUB_API_URL": forge.url, "GITHUB_TOKEN": "reader", "GITHUB_STEP_SUMMARY": str(summary)}
        done = buildimpact("push", ".", cwd=workspace.folder, env=job | {"BUILDIMPACT_TOKEN": ""})

    assert (done.returncode, forge.comments) == (0, []), done.stderr
    assert "[comment_failed]" in done.stderr
    assert "rebuilds 3 of 4 units" in summary.read_text()


def test_a_refused_anonymous_upload_is_judged_locally_and_still_gates(engine, project):
    engine.commit(COSTLY)

    report = push(engine, project.env | {"BUILDIMPACT_TOKEN": ""}, status=1)

    assert "not_uploaded" in codes(report)
    assert report["budget"]["violations"][0]["line"] == 3


def test_a_wrong_token_is_an_error_even_when_offline_is_allowed(engine, project):
    env = project.env | {"BUILDIMPACT_TOKEN": "not-the-token"}

    done = buildimpact("push", ".", "--allow-offline", cwd=engine.folder, env=env)

    assert done.returncode == 2
    assert "401" in done.stderr
    assert "not-the-token" not in done.stderr


def test_an_open_service_needs_no_token(engine, tmp_path):
    with Server(f"sqlite:///{tmp_path}/open.db", "--no-auth") as server:
        push(engine, {}, "--url", server.url, "--project", "engine")

        assert server.store.recorded_ids("engine", "default") == {engine.git("rev-parse", "HEAD")}


@pytest.mark.parametrize(("flags", "status"), [((), 2), (("--allow-offline",), 0)])
def test_a_service_that_is_down_fails_the_job_unless_that_is_allowed(engine, flags, status):
    with StandIn(Reply(503, headers={"Retry-After": "30"})) as down:
        done = buildimpact(
            "push", engine.folder, "--url", down.url, "--project", "p", "--timeout", "9", *flags
        )

    assert done.returncode == status
    assert "HTTP 503" in done.stderr
    assert ("This change rebuilds" in done.stdout) == (status == 0)


def test_the_comment_gets_no_time_beyond_the_timeout(engine, tmp_path):
    workspace, job = proposed(engine, tmp_path, files=FIXED)
    with socket.create_server(("127.0.0.1", 0)) as silent, GitHub() as forge:
        job |= {"GITHUB_API_URL": forge.url, "GITHUB_TOKEN": "reader", "BUILDIMPACT_PROJECT": "p"}
        job |= {"BUILDIMPACT_URL": f"http://127.0.0.1:{silent.getsockname()[1]}"}
        done = buildimpact("push", ".", "--timeout", "1", "--allow-offline", cwd=workspace.folder, env=job)

    assert (done.returncode, forge.requests) == (0, []), done.stderr
    assert "Raise --timeout. [comment_failed]" in done.stderr


@pytest.mark.parametrize("ref", ["refs/tags/v1", "refs/heads/just-branched"])
def test_building_a_commit_of_main_under_another_name_leaves_it_on_main(engine, project, tmp_path, ref):
    commit = engine.commit(FIXED)
    push(engine, project.env)

    push(fetched(engine, tmp_path / "workspace", commit, 1), project.env | github_push(tmp_path, commit, ref))

    [row] = project.get("commits")["commits"]
    assert (row["branch"], row["rebuild_units"]) == ("main", 3)


def test_records_of_a_foreign_tree_are_described_by_the_checkout_with_its_budget(engine, project, tmp_path):
    commit = engine.commit({".buildimpact.toml": "[budget]\nmax_rebuild_units = 0\n", "other.h": "1"})
    records = write_files(tmp_path / "records", {"a.o.d": "a.o: /elsewhere/a.c /elsewhere/other.h\n"})

    report = answer(
        "push", records, "--root", "/elsewhere", cwd=engine.folder / "src", env=project.env, status=1
    )

    assert (report["commit"], report["rebuild"]["units"]) == (commit, 1)


def test_annotations_name_paths_from_the_top_of_a_larger_repository(tmp_path):
    checkout = Checkout.create(tmp_path / "all")
    checkout.commit({f"engine/{path}": text for path, text in ENGINE.items()})
    files = {f"engine/{path}": text for path, text in COSTLY.items()}
    workspace, job = proposed(checkout, tmp_path, files=files, source=None)

    done = buildimpact("push", "engine", "--format", "json", cwd=workspace.folder, env=job)

    assert json.loads(done.stdout)["regressions"][0]["from"] == "include/mesh.h"
    assert "::error file=engine/include/mesh.h,line=3," in done.stderr


def test_a_path_in_a_warning_is_no_command_to_the_runner(engine, project, tmp_path):
    commit = engine.commit({"##[error]x.cmake": ""})

    done = buildimpact("push", ".", cwd=engine.folder, env=project.env | github_push(tmp_path, commit))

    assert "x.cmake" in done.stderr
    assert "##[" not in done.stdout + done.stderr


def test_a_missing_url_is_named(engine):
    done = buildimpact("push", engine.folder, "--project", "engine")

    assert (done.returncode, "BUILDIMPACT_URL" in done.stderr) == (2, True)


def test_backfill_uploads_what_is_missing_and_replaces_nothing(engine, project):
    costly = engine.commit(COSTLY, "Costly")
    push(engine, project.env, "--variant", "scan", "--branch", "kept")
    engine.commit(FIXED, "Fixed")

    runs = [buildimpact("backfill", engine.folder, env=project.env) for _ in range(2)]

    assert "Recorded 2 commits" in runs[0].stderr
    assert "Recorded 0 commits" in runs[1].stderr
    rows = project.get("commits?variant=scan")["commits"]
    assert {(row["subject"], row["branch"], row["pairs_delta"]) for row in rows} == {
        ("Start", "main", None),
        ("Costly", "kept", 6),
        ("Fixed", "main", -6),
    }
    assert project.get(f"commits/{costly}/report?variant=scan")["budget"]["status"] == "fail"
