import pytest

from buildimpact.store.store import Store
from buildimpact.workflows import history
from buildimpact.workflows.catalog import Catalog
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


def test_history_needs_a_clone(tmp_path):
    done = buildimpact("hotspots", tmp_path)

    assert (done.returncode, "not a git checkout" in done.stderr) == (2, True)
