import pytest

from buildimpact.store.store import Store
from buildimpact.web.dashboard.trend import summarize
from buildimpact.workflows.stored import history
from buildimpact.workflows.stored.catalog import Catalog
from tests.support.git import Checkout
from tests.support.tools import answer, buildimpact

BOTH = '#include "inc/wide.h"\n#include "inc/hot.h"\n'
HOT = "// A header that is edited often, with enough text for git to follow it.\n" * 5


@pytest.fixture
def checkout(tmp_path):
    """After the first commit: 2, 3, 2 and 2 units rebuild."""
    checkout = Checkout.create(tmp_path / "project")
    checkout.commit(
        {"a.c": BOTH, "b.c": BOTH, "c.c": '#include "inc/wide.h"\n', "inc/wide.h": "", "inc/hot.h": HOT}
    )
    checkout.commit({"inc/hot.h": HOT + "// 1\n"})
    checkout.commit({"inc/hot.h": HOT + "// 2\n", "inc/wide.h": "// 2\n"})
    checkout.git("switch", "-qc", "topic")
    checkout.commit({"inc/hot.h": HOT + "// 3\n"})
    checkout.commit({"inc/hot.h": HOT + "// 4\n"})
    checkout.git("switch", "-q", "main")
    checkout.git("merge", "-q", "--no-ff", "-m", "Merge", "topic")
    moved = BOTH.replace("hot", "warm")
    checkout.commit({"inc/hot.h": None, "inc/warm.h": HOT + "// 4\n", "a.c": moved, "b.c": moved})
    return checkout


def test_hotspots_split_evenly_count_a_merge_once_and_follow_a_rename(checkout):
    report = answer("hotspots", checkout.folder, "--max-commits", 4)

    assert [(row["path"], row["edits"]) for row in report["headers"]] == [
        ("inc/warm.h", 4),
        ("inc/wide.h", 1),
    ]
    # The rename also edits both sources, so the header bears a part of it.
    assert 5 < report["headers"][0]["rebuilds"] < 7
    assert (report["headers"][1]["rebuilds"], report["total_rebuilds"]) == (2, 9)
    assert report["header_rebuilds"] + report["source_rebuilds"] == pytest.approx(9)
    assert report["folders"][0]["rebuilds"] == report["header_rebuilds"]


@pytest.mark.parametrize("before", [[], [{"README": ""}]], ids=["first commit", "after a README"])
def test_importing_a_project_counts_in_the_total_and_edits_no_header(tmp_path, before):
    checkout = Checkout.create(tmp_path)
    for files in (*before, {"a.c": BOTH, "b.c": BOTH, "inc/wide.h": "", "inc/hot.h": ""}, {"inc/hot.h": HOT}):
        checkout.commit(files)

    report = answer("hotspots", checkout.folder)

    assert [(row["path"], row["edits"], row["rebuilds"]) for row in report["headers"]] == [
        ("inc/hot.h", 1, 2)
    ]
    assert (report["total_rebuilds"], report["source_rebuilds"], report["other_rebuilds"]) == (4, 0, 2)


def test_a_header_deleted_by_the_oldest_commit_of_the_window_rebuilds_its_readers(checkout):
    checkout.commit({"inc/wide.h": None})

    report = answer("hotspots", checkout.folder, "--max-commits", 1)

    assert (report["commits"], report["total_rebuilds"]) == (1, 3)


def test_hotspots_say_what_the_scan_could_not_follow(checkout):
    checkout.commit({"c.c": '#include "tie.h"\n', "x/tie.h": "", "y/tie.h": ""})

    assert [each["code"] for each in answer("hotspots", checkout.folder)["warnings"]] == [
        "includes_ambiguous"
    ]


def test_hotspots_follow_the_default_branch_unless_a_commit_is_chosen(checkout):
    main, topic = checkout.git("rev-parse", "main", "topic").split()
    checkout.git("switch", "-q", "topic")
    assert answer("hotspots", checkout.folder)["newest"] == main
    assert answer("hotspots", checkout.folder, "--ref", "HEAD")["newest"] == topic

    checkout.git("switch", "-q", "--detach")
    assert answer("hotspots", checkout.folder)["newest"] == topic


def test_a_resumed_backfill_gives_the_hotspots_of_the_checkout(checkout, database_url):
    env = {"BUILDIMPACT_DATABASE_URL": database_url}
    buildimpact("db", "upgrade", env=env)
    buildimpact("backfill", checkout.folder, "--project", "p", "--ref", "HEAD~2", "--branch", "main", env=env)

    done = buildimpact("backfill", checkout.folder, "--project", "p", env=env)

    assert "Recorded 2 commits in p, variant scan (3 were there already)" in done.stderr
    with Store(database_url) as store:
        stored = history.hotspots(Catalog(store), "p", "scan", None, 100)
    local = answer("hotspots", checkout.folder)
    assert [(row.path, row.rebuilds) for row in stored.headers] == [
        (row["path"], row["rebuilds"]) for row in local["headers"]
    ]


def test_a_backfill_after_deepening_learns_what_the_old_boundary_changed(checkout, sqlite_url, tmp_path):
    env = {"BUILDIMPACT_DATABASE_URL": sqlite_url}
    checkout.git("clone", "-q", "--depth=2", checkout.folder.as_uri(), tmp_path / "clone")
    buildimpact("backfill", "clone", "--project", "p", env=env)
    Checkout(tmp_path / "clone").git("fetch", "-q", "--unshallow")

    buildimpact("backfill", "clone", "--project", "p", env=env)

    with Store(sqlite_url) as store:
        stored = history.hotspots(Catalog(store), "p", "scan", None, 4)
    assert (stored.total_rebuilds, stored.warnings) == (9, ())


def test_history_needs_a_clone(tmp_path):
    done = buildimpact("hotspots", tmp_path)

    assert (done.returncode, "not a git checkout" in done.stderr) == (2, True)


@pytest.mark.parametrize("command", [["hotspots"], ["backfill", "--project", "engine"]], ids=lambda c: c[0])
def test_a_build_folder_has_no_history_and_the_checkout_is_named_instead(checkout, command):
    (checkout.folder / "build").mkdir()

    done = buildimpact(*command, "build", cwd=checkout.folder)

    assert done.returncode == 2
    assert f"Give the checkout: {checkout.folder}" in done.stderr


@pytest.fixture
def backfill(sqlite_url, migrated):
    """Runs the command, and returns what it said and the branches that the database then holds."""

    def run(checkout, *flags):
        done = buildimpact(
            "backfill", checkout.folder, "--project", "p", *flags, env={"DATABASE_URL": sqlite_url}
        )
        assert done.returncode == 0, done.stderr
        with Store(sqlite_url) as store:
            return done.stderr, store.branches("p", "scan")

    return run


def test_a_backfill_on_a_feature_branch_files_the_shared_history_under_the_trunk(
    checkout, backfill, tmp_path
):
    checkout.git("branch", "-m", "develop")
    checkout.git("clone", "-q", ".", tmp_path / "clone")
    clone = Checkout(tmp_path / "clone")
    clone.git("switch", "-qc", "feature")
    unmerged = clone.commit({"inc/wide.h": "// 9\n"})

    said, branches = backfill(clone)

    assert "5 commits under develop and 1 commit under feature" in said
    assert (branches.trunk, branches.head()) == ("develop", checkout.git("rev-parse", "HEAD"))
    assert branches.commits_of("feature") == {unmerged}


def test_a_backfill_moves_a_head_back_only_if_the_clone_shows_that_it_was_reset(checkout, backfill, tmp_path):
    discarded = backfill(checkout)[1].head()
    checkout.git("reset", "-q", "--hard", "HEAD^")
    checkout.git("clone", "-q", "--no-local", ".", tmp_path / "clone")

    said, branches = backfill(Checkout(tmp_path / "clone"))

    assert (branches.head(), "[head_not_in_clone]" in said) == (discarded, True)
    assert backfill(checkout)[1].head() == checkout.git("rev-parse", "HEAD")


@pytest.mark.parametrize("first", [{}, {"README": ""}])
def test_growth_is_measured_from_the_first_commit_that_has_code(first, backfill, sqlite_url, tmp_path):
    checkout = Checkout.create(tmp_path / "project")
    changes = first, {"a.c": BOTH, "inc/wide.h": "", "inc/hot.h": ""}, {"b.c": ""}
    _, code, grown = map(checkout.commit, changes)
    backfill(checkout)

    with Store(sqlite_url) as store:
        rows = history.trend(Catalog(store), store.find("p", "scan", grown), 10)
    trend = summarize(rows, "pairs")

    assert [row.pairs_delta for row in rows] == [1, 3, None]
    assert (trend.growth.oldest.commit, trend.worst.commit, trend.jumps) == (code, grown, rows[:1])


def test_another_scan_method_is_no_saving_and_a_rescan_joins_the_trend(backfill, sqlite_url, tmp_path):
    checkout = Checkout.create(tmp_path / "project")
    checkout.commit({"a.c": '#ifdef _WIN32\n#include "windows_only.h"\n#endif\n', "windows_only.h": ""})
    backfill(checkout, "--platform", "any")
    newest = checkout.commit({})

    def trend():
        with Store(sqlite_url) as store:
            rows = history.trend(Catalog(store), store.find("p", "scan", newest), 10)
        growth = summarize(rows, "pairs").growth
        return [(row.total_pairs, row.pairs_delta) for row in rows], growth.steps if growth else 0

    assert "--rescan" in backfill(checkout)[0]
    assert trend() == ([(1, None), (2, None)], 0)
    assert "Recorded 1 commit " in backfill(checkout, "--rescan")[0]
    assert trend() == ([(1, 0), (1, None)], 1)
