"""The walk over history, judged by a fresh scan of each commit."""

import os
import random
import subprocess
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from buildimpact.errors import InputError
from buildimpact.inputs import scan
from buildimpact.inputs.compile_database import Compilation
from buildimpact.inputs.options import ReadOptions
from buildimpact.inputs.scan.lexing import lex
from buildimpact.inputs.scan.scanner import differences
from buildimpact.inputs.scan.setup import set_up_scan
from buildimpact.inputs.scan.snapshots import Scan
from buildimpact.repo_config import PathRules
from buildimpact.sources.git.objects import SUBMODULE, Entry
from buildimpact.sources.git.repository import Repository
from tests.support.git import Checkout
from tests.support.graphs import header_counts
from tests.support.scans import commit_snapshot, folder_snapshot

OPTIONS = ReadOptions()
FOLDERS = ("", "a/", "b/", "b/inc/")
NAMES = ("m.c", "n.c", "x.h", "y.h", "Y.h", "z.h", "t.table")
PATHS = [folder + name for folder in FOLDERS for name in NAMES]
SPELLINGS = [
    *(f'"{name}"' for name in (*NAMES[1:], "../x.h", "inc/y.h", "link/x.h", "alias.h")),
    *("<x.h>", "<y.h>", "<z.h>", "<a/z.h>", "MACRO"),
]
UNIT_LISTS = (
    None,
    [Compilation(path) for path in ("m.c", "a/m.c", "a/m.c", "b/n.c", "n.c")],
    [Compilation(path, include_dirs=("a", "b"), forced=("z.h",)) for path in ("m.c", "a/m.c", "n.c")],
    [
        Compilation("m.c", "1.o", include_dirs=("a", "b/inc")),
        Compilation("m.c", "2.o", include_dirs=("b/inc", "b", "."), forced=("y.h",)),
        Compilation("a/n.c", "3.o", quote_dirs=("b",)),
    ],
)


@pytest.fixture
def checkout(tmp_path):
    return Checkout.create(tmp_path / "project")


def walk(checkout, compilations=None, **arguments):
    return list(scan.walk_history(Repository(checkout.folder), OPTIONS, compilations, **arguments))


def random_text(chance):
    lines = [f"#include {each}" for each in chance.sample(SPELLINGS, chance.randrange(4))]
    return "\n".join(lines + [""] * chance.randrange(2) + ["#include_next <x.h>"] * (chance.random() < 0.1))


def assert_same(walked, fresh):
    assert walked == fresh
    assert walked.units_by_file == fresh.units_by_file
    # Records do not say at which of its files a unit enters a cycle.
    assert walked.recorded is not None or walked.entries == fresh.entries
    assert (set(walked.headers), walked.total_pairs) == (set(fresh.headers), fresh.total_pairs)


@settings(max_examples=100)
@given(st.integers(0, 1 << 32), st.sampled_from(UNIT_LISTS), st.sampled_from([(), ("b/inc",)]))
def test_a_scan_that_follows_changes_equals_a_fresh_one(seed, compilations, exclude):
    chance = random.Random(seed)
    options = ReadOptions(rules=PathRules(exclude=exclude))
    plan = set_up_scan(options, compilations, (), None)
    oddities = {
        "link": Entry("link", "a"),
        "b/alias.h": Entry("link", "../y.h"),
        "a/CMakeCache.txt": Entry("blob", ""),
        "vendor": SUBMODULE,
    }

    def load(entries):
        return [lex(entry.content.encode()) for entry in entries.values()]

    following, tree = Scan(options, plan), {}
    for step in range(20):
        before = dict(tree)
        for path in chance.sample(PATHS, chance.randint(1, 3) if step else 20):
            tree[path] = Entry("blob", random_text(chance))
            if chance.random() < 0.25:
                del tree[path]
        if chance.random() < 0.15 and not tree.pop(path := chance.choice(list(oddities)), None):
            tree[path] = oddities[path]
        walked = following.advance(differences(before, tree), load, past=True)
        assert_same(walked, Scan(options, plan).advance(tree, load, past=True))


@pytest.mark.parametrize("compilations", UNIT_LISTS)
def test_the_walk_equals_a_fresh_scan_of_every_commit(checkout, compilations):
    chance = random.Random(len(compilations or ()))
    paths = [path for path in PATHS if "Y" not in path]
    checkout.commit({path: random_text(chance) for path in paths})
    for _ in range(12):
        edits = {path: random_text(chance) for path in chance.sample(paths, 3)}
        doomed = chance.choice(paths)
        checkout.commit(edits | ({doomed: None} if (checkout.folder / doomed).exists() else {}))
    checkout.commit({"m.c": ""})

    for commit, snapshot in walk(checkout, compilations):
        assert_same(snapshot, commit_snapshot(checkout.folder, commit.id, OPTIONS, compilations))


def test_a_long_history_is_walked_in_order_across_batches(checkout):
    stream = "".join(
        f"commit refs/heads/main\ncommitter T <t@example.invalid> {n} +0000\ndata 0\n"
        f'M 100644 inline s{n}.c\ndata <<END\n#include "a.h"\nEND\nM 100644 inline a.h\ndata 0\n\n'
        for n in range(250)
    )
    subprocess.run(["git", "fast-import", "--quiet"], cwd=checkout.folder, input=stream.encode(), check=True)

    assert [header_counts(snapshot)["a.h"] for _, snapshot in walk(checkout)] == list(range(1, 251))


def test_a_commit_keeps_its_parent_subject_date_and_changed_files(checkout, monkeypatch):
    root = checkout.commit({"a.c": "", "README": ""})
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2020-01-02T03:04:05+02:00")
    checkout.commit({"größe.h": "", "README": None}, "Maß nehmen\n\nBody")

    (first, _), (second, _) = walk(checkout)

    assert (first.parent, first.changed) == (None, ("README", "a.c"))
    assert (second.parent, second.changed, second.subject) == (root, ("README", "größe.h"), "Maß nehmen")
    assert second.committed_at == datetime(2020, 1, 2, 1, 4, 5, tzinfo=UTC)


def test_a_merge_is_one_commit_that_changes_what_its_branch_did(checkout):
    checkout.commit({"a.c": '#include "a.h"', "a.h": ""})
    checkout.git("switch", "-qc", "topic")
    checkout.commit({"b.c": '#include "a.h"'})
    checkout.git("switch", "-q", "main")
    checkout.commit({"notes": ""})
    checkout.git("merge", "-q", "--no-edit", "topic")

    *earlier, (merge, snapshot) = walk(checkout)

    assert (len(earlier), merge.changed, header_counts(snapshot)) == (2, ("b.c",), {"a.h": 2})


def test_a_moved_header_is_a_rename_and_its_unchanged_includers_follow_it(checkout):
    checkout.commit({"a.c": '#include "a.h"', "old/a.h": "int a;\n"})
    checkout.commit({"old/a.h": None, "new/a.h": "int a;\n"})

    commit, snapshot = walk(checkout)[-1]

    assert (commit.renames, commit.changed) == ({"old/a.h": "new/a.h"}, ("new/a.h", "old/a.h"))
    assert header_counts(snapshot) == {"new/a.h": 1}


def test_a_shallow_clones_oldest_commit_names_its_parent_but_no_changes(checkout, tmp_path):
    ids = [checkout.commit({f"s{n}.c": ""}) for n in range(3)]
    checkout.git("clone", "-q", "--depth=2", checkout.folder.as_uri(), tmp_path / "clone")

    (oldest, snapshot), (newest, _) = walk(Checkout(tmp_path / "clone"))

    assert (oldest.parent, oldest.changed, len(snapshot.units)) == (ids[0], None, 2)
    assert newest.changed == ("s2.c",)


def test_skipped_and_older_commits_are_not_yielded_but_still_count(checkout):
    ids = [checkout.commit({f"s{n}.c": ""}) for n in range(6)]

    walked = walk(checkout, max_commits=5, skip={ids[2], ids[3]})

    assert [(each.id, each.changed, len(snapshot.units)) for each, snapshot in walked] == [
        (ids[n], (f"s{n}.c",), n + 1) for n in (1, 4, 5)
    ]


def test_a_folder_of_a_checkout_is_its_own_root(checkout):
    checkout.commit({"other.c": ""})
    checkout.commit({"lib/a.c": '#include "a.h"', "lib/a.h": ""})
    checkout.commit({"other.c": "int x;"})

    walked = walk(Checkout(checkout.folder / "lib"))

    assert [commit.changed for commit, _ in walked] == [(), ("a.c", "a.h"), ()]
    assert header_counts(walked[-1][1]) == {"a.h": 1}


def test_links_submodules_and_names_that_are_not_utf8_match_the_working_tree(checkout, tmp_path):
    vendor = Checkout.create(tmp_path / "vendor")
    vendor.commit({"v.c": ""})
    checkout.commit(
        {"a.c": b'#include <api/a.h>\n#include "\xe9.h"\n', "src/a.h": "", os.fsdecode(b"\xe9.h"): ""}
    )
    (checkout.folder / "api").symlink_to("src")
    checkout.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", vendor.folder, "vendor")
    checkout.commit({})

    snapshot = walk(checkout)[-1][1]

    assert header_counts(snapshot) == {"src/a.h": 1, "\ufffd.h": 1}
    assert [each.code for each in snapshot.warnings] == ["submodules_skipped"]
    assert snapshot == folder_snapshot(checkout.folder, OPTIONS, None)


def test_an_edit_that_moves_no_include_shares_the_graph(checkout):
    checkout.commit({"a.c": '#include "a.h"\n', "a.h": ""})
    checkout.commit({"a.h": "int a;"})

    (_, before), (_, after) = walk(checkout)

    assert all(
        getattr(before, name) is getattr(after, name)
        for name in ("units", "includes", "lines", "units_by_file")
    )
    assert after.size_bytes["a.h"] == 6


def test_a_listed_source_is_left_out_before_it_exists(checkout):
    checkout.commit({"a.c": ""})
    checkout.commit({"b.c": ""})

    walked = walk(checkout, [Compilation("a.c"), Compilation("b.c")])

    assert [(len(snapshot.units), snapshot.complete) for _, snapshot in walked] == [(1, True), (2, True)]


def test_another_projects_list_of_units_is_refused(checkout):
    checkout.commit({"a.c": ""})

    with pytest.raises(InputError, match="none of the listed sources"):
        walk(checkout, [Compilation("other.c")])
