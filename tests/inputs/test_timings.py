import json

from buildimpact.inputs.builds.ninja.joined_timings import join_timings
from buildimpact.inputs.options import ReadOptions
from buildimpact.model.records import units_of
from buildimpact.model.snapshot import Snapshot
from buildimpact.sources.source import bytes_member


def joined(sources, milliseconds, files=None):
    log = "# ninja log v7\n" + "".join(
        f"0\t{each}\t1\t{output}\tf\n" for output, each in milliseconds.items()
    )
    texts = {"build/.ninja_log": log, **(files or {})}
    source = {name: bytes_member(name, text.encode()) for name, text in texts.items()}
    return join_timings(Snapshot("doxygen", units_of(sources)), source, ReadOptions())


def test_snapshot_is_unchanged_without_a_log():
    snapshot = Snapshot("scan", units_of(["a.c"]))

    assert join_timings(snapshot, {}, ReadOptions()) is snapshot


def test_manifest_names_the_source_of_each_object():
    manifest = "build 1.o: cc ../src/a.c\nbuild 2.o: cc ../src/a.c\nbuild 3.o: cc ../lib/a.c\n"
    snapshot = joined(
        ["src/a.c", "src/a.c", "lib/a.c"],
        {"1.o": 1000, "2.o": 2000, "3.o": 500},
        {"build/build.ninja": manifest},
    )

    assert snapshot.seconds == {"src/a.c": 1, "src/a.c#2": 2, "lib/a.c": 0.5}


def test_database_names_the_source_of_each_object():
    database = json.dumps(
        [{"directory": "/p/build", "file": "/p/src/a.c", "command": "cc -o 1.o -c /p/src/a.c"}]
    )

    assert joined(["src/a.c"], {"1.o": 250}, {"compile_commands.json": database}).seconds == {"src/a.c": 0.25}


def test_object_names_serve_where_they_are_unambiguous():
    logged = {"lib/CMakeFiles/t.dir/my_u.c.o": 1000, "obj/main.o": 2000, "obj/util.o": 3000, "app": 9000}
    snapshot = joined(["lib/my u.c", "src/my u.c", "src/main.cpp", "a/util.c", "b/util.c"], logged)

    assert snapshot.seconds == {"lib/my u.c": 1, "src/main.cpp": 2}


def test_log_of_another_project_is_warned_of():
    assert [notice.code for notice in joined(["a.c"], {"b.c.o": 5}).warnings] == ["timings_unmatched"]
