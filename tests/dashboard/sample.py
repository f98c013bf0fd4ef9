"""Small stored projects that between them reach every state of every page."""

from datetime import UTC, datetime, timedelta
from hashlib import sha1

from buildimpact.demo.builds import built
from buildimpact.demo.commits import sample_commits
from buildimpact.model.history.commit import Commit
from buildimpact.schemas.report import Notice
from tests.support.graphs import recorded_snapshot, snapshot_of

MARKUP = "lib/<script>.h"
FORMULA = "=cmd.h"
SUBJECT = '<img src="x"> & "quotes"'
WIDGETS = 30
UNITS = WIDGETS + 3
BUDGET = "[budget]\nmax_pairs_added = 20\n"

FIRST, EDIT, JUMP, TIP, TOPIC = (sha1(bytes([n])).hexdigest() for n in range(5))


def includes(heavy):
    """With `heavy`, each widget also reads gpu.h, shader.h and the file named as markup."""
    return {
        **{f"ui/widget{n:02}.cc": ["ui/widget.h", f"ui/widget{n:02}.h"] for n in range(WIDGETS)},
        "ui/widget.h": ["core/types.h", *(["gpu/gpu.h"] if heavy else [])],
        "gpu/gpu.cc": ["gpu/gpu.h"],
        "gpu/gpu.h": ["gpu/shader.h", "core/types.h"],
        "gpu/shader.h": [MARKUP],
        "<b>/<i>.cc": [MARKUP, FORMULA],
        "main.cc": ["core/types.h", "gen/version.h"],
    }


def _snapshot(heavy):
    graph = includes(heavy)
    return snapshot_of(
        graph,
        seconds={path: 2.0 for path in graph if path.endswith(".cc")},
        size_bytes={each: 1000 for path, targets in graph.items() for each in (path, *targets)},
        generated={"gen/version.h": ""},
        warnings=(Notice("includes_unresolved", "An include of <b>bold.h</b> names no file."),),
    )


def line_of(store, project, *snapshots, start=0, **fields):
    """Store snapshots as commits that follow each other, and give their ids. Commit 1 is 1fff…"""
    ids = {
        number: f"{number:x}".ljust(40, "f") for number in range(max(start - 1, 0), start + len(snapshots))
    }
    for number, snapshot in enumerate(snapshots, start):
        store.put(project, "default", Commit(id=ids[number], parent=ids.get(number - 1), **fields), snapshot)
    return list(ids.values())[-len(snapshots) :]


def fill(store):
    """`engine` has a history. `records` has one commit and no includes. `bare` has no commit.

    `demo` has the last commits of the demo's project, with system headers and seconds.
    """
    history = (
        (FIRST, None, False, None, "Start", "main"),
        (EDIT, FIRST, False, ("core/types.h", MARKUP, FORMULA), SUBJECT, "main"),
        (JUMP, EDIT, True, ("ui/widget.h",), "Draw widgets on the GPU", "main"),
        (TIP, JUMP, True, ("gpu/shader.h", "README.md"), "Tune the shaders", "main"),
        (TOPIC, TIP, False, ("ui/widget.h",), "Keep the GPU out of widgets", "topic"),
    )
    for day, (name, parent, heavy, changed, subject, branch) in enumerate(history):
        commit = Commit(
            id=name,
            parent=parent,
            changed=changed,
            subject=subject,
            branch=branch,
            committed_at=datetime(2024, 3, 1, tzinfo=UTC) + timedelta(days=day),
            config=BUDGET,
        )
        store.put("engine", "default", commit, _snapshot(heavy))
    records = recorded_snapshot({"a.c": ["a.h", "/usr/include/stdio.h"], "b.c": ["a.h"]})
    for project, variant in (("engine", "debug"), ("records", "default"), ("bare", "default")):
        store.put(project, variant, Commit(id=FIRST), records)
    for commit, files in list(sample_commits())[-4:]:
        store.put("demo", "default", commit, built(files, "default"))
    store.delete("bare", "default", FIRST)
    store.update_project("engine", repository_url="https://github.com/example/engine.git")


ENGINE = "/projects/engine"
# Every page, in each of its states, and the status that it answers with.
PAGES = {
    "/": 200,
    "/sign-in": 200,
    "/upload": 200,
    "/nowhere": 404,
    ENGINE: 200,
    f"{ENGINE}/commits": 200,
    f"{ENGINE}/commits/{EDIT}": 200,
    f"{ENGINE}/commits/{JUMP}": 200,
    f"{ENGINE}/commits/{TOPIC}?base={JUMP}": 200,
    f"{ENGINE}/headers": 200,
    f"{ENGINE}/header?path=gpu/gpu.h&folder=ui": 200,
    f"{ENGINE}/header?path=lib/%3Cscript%3E.h&commit={JUMP}": 200,
    f"{ENGINE}/hotspots": 200,
    f"{ENGINE}/cuts?remove=ui/widget.h+-%3E+gpu/gpu.h": 200,
    f"{ENGINE}/cuts?plan=2": 200,
    f"{ENGINE}/cut?include=gpu/shader.h:1": 200,
    f"{ENGINE}/what-if?changed=%3Cscript%3E.h&remove=shader.h:1&add=main.cc+gpu.h": 200,
    f"{ENGINE}/what-if?remove=%3Cscript%3E": 422,
    "/projects/records": 200,
    f"/projects/records/commits/{FIRST}": 200,
    "/projects/records/header?path=a.h": 200,
    "/projects/records/hotspots": 200,
    "/projects/records/cuts": 200,
    "/projects/records/what-if": 200,
    "/projects/records/system-headers": 200,
    "/projects/demo": 200,
    "/projects/demo/system-headers": 200,
    "/projects/demo/header?path=%3Cregex%3E": 200,
    "/projects/demo/precompile": 200,
    "/projects/bare": 200,
}
