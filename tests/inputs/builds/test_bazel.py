"""Bazel's files, written in the form that Bazel 7 gives them. test_real_bazel.py runs Bazel itself."""

import json

import pytest

from buildimpact.analysis.rebuild.downstream import downstream
from buildimpact.errors import InputError
from tests.support.builds import touch
from tests.support.tools import answer, write_files

BIN, TOOLS = "bazel-out/k8-fastbuild/bin", "bazel-out/k8-opt-exec-ST-1a/bin"
VIRTUAL = f"{BIN}/geo/_virtual_includes/geo/shape.h"
AREA, MAIN = f"{BIN}/geo/_objs/geo/area.pic.o", f"{BIN}/app/_objs/app/main.pic.o"


def compiled(output, *read):
    return {output[:-1] + "d": f"{output}: " + " \\\n ".join(read) + "\n"}


def linked(output, *arguments):
    return {f"{output}-2.params": "\n".join(["-o", output, *arguments]) + "\n"}


def aquery(*actions):
    """Each action is its mnemonic, label, output and inputs. A compilation's first input is its source."""
    paths = list(dict.fromkeys(path for action in actions for path in action[2:]))
    ids = {path: number for number, path in enumerate(paths, 1)}
    graph = {
        "artifacts": [{"id": number, "pathFragmentId": number} for number in ids.values()],
        "pathFragments": [{"id": number, "label": path} for path, number in ids.items()],
        **{key: [] for key in ("actions", "targets", "depSetOfFiles")},
    }
    for number, (mnemonic, label, output, *inputs) in enumerate(actions, 1):
        graph["targets"].append({"id": number, "label": label})
        graph["depSetOfFiles"].append({"id": number, "directArtifactIds": [ids[path] for path in inputs]})
        step = {
            "mnemonic": mnemonic,
            "targetId": number,
            "inputDepSetIds": [number],
            "outputIds": [ids[output]],
        }
        if mnemonic == "CppCompile" and inputs[0].endswith(".c"):
            graph["artifacts"].append({"id": -number, "pathFragmentId": -number})
            graph["pathFragments"].append({"id": -number, "label": output[:-1] + "d"})
            step["outputIds"].append(-number)
        graph["actions"].append(step | {"arguments": ["gcc", "-c", *inputs[:1], "-o", output]})
    return {"graph.json": graph}


RECORDS = compiled(AREA, "geo/area.c", "./geo/api/shape.h") | compiled(
    MAIN, "app/main.c", VIRTUAL, f"{BIN}/app/v.h"
)
ACTIONS = [
    ("CppCompile", "//geo:geo", AREA, "geo/area.c"),
    ("CppCompile", "@@//app:app", MAIN, "app/main.c"),
    ("Symlink", "//geo:geo", VIRTUAL, "geo/api/shape.h"),
    ("Genrule", "//app:v", f"{BIN}/app/v.h", "app/v.txt"),
    ("CppLink", "//app:app", f"{BIN}/app/app", MAIN, AREA),
    ("Middleman", "//app:run", "bazel-out/k8-fastbuild/internal/run", f"{BIN}/app/app", "app/data.txt"),
    ("TestRunner", "//app:run", "bazel-out/k8-fastbuild/testlogs/log", "bazel-out/k8-fastbuild/internal/run"),
]


def targets_of(found, path):
    snapshot, redone = found.snapshot, downstream(found.snapshot, [path])
    keys = [*(snapshot.units[position].key for position in redone.units), *redone.steps]
    return sorted({snapshot.targets[key] for key in keys})


def test_action_graph_gives_links_generators_and_tests(read):
    found = read(RECORDS | aquery(*ACTIONS))

    assert (found.keys, found.codes) == (["app/_objs/app/main.pic.o", "geo/_objs/geo/area.pic.o"], [])
    assert found.counts["geo/api/shape.h"] == 2
    assert targets_of(found, "app/v.txt") == ["//app:app", "//app:v"]
    assert found.snapshot.tests["//app:run"].needs == ("app/data.txt", f"{BIN}/app/app")


def test_only_a_compilation_without_a_depfile_depends_on_every_declared_header(read):
    start = ("CppCompile", "//geo:geo", AREA.replace("area", "start"), "geo/start.s", "geo/unread.h")
    found = read(RECORDS | aquery((*ACTIONS[0], "geo/unread.h"), *ACTIONS[1:], start))

    assert (found.counts["geo/unread.h"], found.codes) == (1, [])


def test_without_links_or_graph_what_is_unknown_is_named(read):
    found = read(RECORDS | compiled(AREA, "geo/area.c", "external/zlib+/zlib.h"))

    assert sorted(found.codes) == ["generated_not_followed", "links_unresolved", "root_unknown"]
    assert not found.snapshot.complete


@pytest.mark.parametrize(
    ("graph", "cause"),
    [
        (aquery(*ACTIONS[1:]), "lacks the action that makes"),
        (aquery(("CppCompile", "//a:a", "bazel-out/k8-opt/bin/a/_objs/a/a.o", "a.c")), "no action is of"),
        ({"graph.json": json.dumps(aquery(*ACTIONS)["graph.json"])[:400]}, "not readable"),
    ],
)
def test_action_graph_of_another_build_or_of_a_part_is_refused(read, graph, cause):
    with pytest.raises(InputError, match=cause):
        read(RECORDS | graph)


def test_parameters_of_links_give_labels_across_shared_libraries(read):
    far = f"{BIN}/external/far+/_objs/a/b/0/far.pic.o"
    files = compiled(AREA, "geo/area.c") | compiled(MAIN, "app/main.c") | compiled(far, "external/far+/far.c")
    found = read(
        files | linked(f"{BIN}/geo/libgeo.so", AREA) | linked(f"{BIN}/app/app", MAIN, "-lgeo_Slibgeo")
    )

    assert targets_of(found, "geo/area.c") == ["//app:app", "//geo:geo"]
    assert found.snapshot.targets["external/far+/_objs/a/b/0/far.pic.o"] == "@@far+//:a/b"


@pytest.mark.parametrize("sign", [{MAIN: ""}, linked(f"{BIN}/app/app", MAIN, AREA), aquery(*ACTIONS)])
def test_cache_hit_is_a_unit_without_a_record(read, sign):
    snapshot = read(compiled(AREA, "geo/area.c") | sign).snapshot

    assert (len(snapshot.units), snapshot.complete) == (2, False)
    assert "--noexperimental_inmemory_dotd_files" in snapshot.warnings[0].message


def test_object_that_moved_out_of_its_numbered_folder_counts_once(read):
    files = compiled(AREA, "geo/area.c") | compiled(AREA.replace("/area", "/0/area"), "geo/area.c")

    assert read(files).keys == ["geo/_objs/geo/area.pic.o"]


def test_makefile_may_call_its_folder_objs_too(read):
    assert read({"_objs/a.d": "_objs/a.o: a.c x.h\n"}).counts == {"x.h": 1}


def test_timings_leave_out_cache_hits_and_share_a_message_between_two_objects(read):
    files = compiled(AREA, "geo/area.c") | compiled(AREA.replace(".pic", ""), "geo/area.c")
    events = [
        {"cat": "action processing", "name": "Compiling geo/area.c", "dur": each} for each in (1e6, 3e6)
    ]
    profile = {"otherData": {"output_base": "/b"}, "traceEvents": events}
    spawns = [
        {
            "commandArgs": [],
            "listedOutputs": [output],
            "cacheHit": hit,
            "metrics": {"executionWallTime": "0.5s"},
        }
        for output, hit in ((AREA, False), (AREA.replace(".pic", ""), True))
    ]
    log = "".join(json.dumps(each, indent=2) for each in spawns)

    assert list(read(files | {"profile": profile}).snapshot.seconds.values()) == [2, 2]
    assert read(files | {"log": log}).snapshot.seconds == {"geo/_objs/geo/area.pic.o": 0.5}


@pytest.fixture
def workspace(tmp_path):
    workspace = write_files(
        tmp_path / "ws", dict.fromkeys(["geo/area.c", "geo/api/shape.h", "third/t.h"], "")
    )
    files = {
        **compiled(AREA, "geo/area.c", VIRTUAL, "external/third/t.h"),
        **compiled(AREA.replace(BIN, TOOLS), "geo/area.c", "geo/api/shape.h"),
        **compiled(AREA.replace("fastbuild", "dbg"), "geo/area.c", "geo/api/shape.h"),
        **compiled(MAIN, "app/deleted.c", "geo/api/shape.h"),
        "../DO_NOT_BUILD_HERE": str(workspace),
    }
    root = write_files(tmp_path / "base/execroot/_main", files)
    for link, target in [
        (root / VIRTUAL, workspace / "geo/api/shape.h"),
        (root / "external/third", workspace / "third"),
        (workspace / "bazel-bin", root / BIN),
    ]:
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(target)
    write_files(root, {"bazel-out/volatile-status.txt": ""})
    return workspace


def test_bazel_bin_leads_to_sources_and_tools_outside_git(workspace):
    report = answer("report", "bazel-bin", cwd=workspace)

    assert {each["path"]: each["units"] for each in report["headers"]} == {
        "geo/api/shape.h": 2,
        "third/t.h": 1,
    }
    assert (report["total_units"], report["warnings"]) == (2, [])


def test_plain_assembler_without_the_action_graph_is_named(workspace):
    write_files(workspace, {"geo/start.s": "", "bazel-bin/geo/_objs/geo/start.pic.o": ""})

    (warning,) = answer("report", "bazel-bin", cwd=workspace)["warnings"]

    assert warning["code"] == "assembler_not_followed"
    assert "geo/start.s" in warning["message"] and "aquery" in warning["message"]


def test_edit_is_outdated_until_the_next_build_even_if_that_compiles_nothing(workspace):
    touch(workspace / "third/t.h")
    before = answer("report", "bazel-bin", cwd=workspace)
    touch((workspace / "bazel-bin").resolve().parents[1] / "volatile-status.txt")
    after = answer("report", "bazel-bin", cwd=workspace)

    assert "build_outdated" in [each["code"] for each in before["warnings"]]
    assert "build_outdated" not in [each["code"] for each in after["warnings"]]
