"""A small database that uses every table. tests/fixtures/formats holds it as each format version wrote it."""

import dataclasses
from datetime import UTC, datetime

import msgspec

from buildimpact.model.history.commit import Commit, Figures
from tests.store.stored import version
from tests.support.graphs import snapshot_of
from tests.support.snapshots import FORMAT_1_SAMPLE

SETTINGS = {"default_branch": "trunk", "repository_url": "https://example.invalid/engine", "public": True}
FIGURES = Figures(total_units=3, total_pairs=8, rebuild_units=2, rebuild_seconds=1.5)
JOB = "engine", "upload", {"commit": "f6"}, b"payload"

_WHOLE_COMMIT = Commit(
    id="c3",
    parent="b2",
    base="a1",
    ancestors=("a0",),
    changed=("include/é.h",),
    renames={"old.h": "include/é.h"},
    branch="topic",
    pull_request="7",
    subject="Rename a header",
    committed_at=datetime(2024, 5, 1, tzinfo=UTC),
    config="[budget]\nmax_pairs_added = 5\n",
    override="agreed",
)

# In order of arrival: b2 comes before its parent.
ENTRIES = [
    ("engine", "default", Commit(id="b2", parent="a1", branch="trunk"), version(1, seconds={"a.c": 2.5})),
    ("engine", "default", Commit(id="a1", branch="trunk"), version(0)),
    ("engine", "default", _WHOLE_COMMIT, FORMAT_1_SAMPLE),
    ("engine", "default", Commit(id="d4", parent="c3"), dataclasses.replace(FORMAT_1_SAMPLE, seconds={})),
    ("engine", "default", Commit(id="e5", parent="d4", changed=()), version(2)),
    ("engine", "scan", Commit(id="a1"), snapshot_of({"a.c": ["a.h"], "a.h": ["b.h"], "b.h": ["a.h"]})),
    ("tools", "default", Commit(id="a1"), snapshot_of({"t.c": ["t.h"]}, "doxygen", include_kind="implied")),
]


def fill(store):
    """Returns the secrets of a live token and of a revoked one."""
    for entry in ENTRIES:
        store.put(*entry)
    store.save_figures(
        store.find("engine", "default", "b2"), FIGURES, seen=store.revision("engine", "default")
    )
    store.update_project("engine", **SETTINGS)
    store.jobs.create(*JOB)
    store.secret("session")
    live, revoked = store.tokens.create("engine", "write", "CI")[1], store.tokens.create(None, "admin")[1]
    store.tokens.revoke(revoked)
    return live, revoked


def contents(store):
    """All that a user can see, but for revisions, which belong to one database."""
    commits = [
        (msgspec.structs.replace(stored, revision=""), store.load(stored))
        for project in store.projects()
        for variant in project.variants
        for stored in store.commits(project.name, variant.name)[1]
    ]
    return store.projects(), commits, store.tokens.list(), store.jobs.overdue(0)
