from buildimpact.analysis.compare.renames import infer_renames
from tests.support.graphs import recorded_snapshot, snapshot_of


def inferred(base, head, base_sizes=None, head_sizes=None):
    return infer_renames(
        snapshot_of(base, size_bytes=base_sizes or {}), snapshot_of(head, size_bytes=head_sizes or {}), {}
    )


def test_known_renames_are_kept():
    snapshot = snapshot_of({"a.c": []})

    assert infer_renames(snapshot, snapshot, {"README": "README.md"}) == {"README": "README.md"}


def test_a_moved_folder_is_followed_even_where_names_repeat():
    def tree(top):
        return {f"{top}/main.c": [f"{top}/x/types.h", f"{top}/y/types.h"]}

    assert inferred(tree("old"), tree("new")) == {
        f"old/{name}": f"new/{name}" for name in ("main.c", "x/types.h", "y/types.h")
    }


def test_a_header_and_its_source_renamed_together_are_followed():
    def tree(name):
        return {"main.c": [f"{name}.h"], f"{name}.c": [f"{name}.h"], f"{name}.h": ["log.h"]}

    assert inferred(tree("foo"), tree("bar")) == {"foo.c": "bar.c", "foo.h": "bar.h"}


def test_a_renamed_header_that_includes_nothing_is_known_by_its_size():
    assert inferred({"a.c": ["x.h"]}, {"a.c": ["y.h"]}, {"x.h": 70}, {"y.h": 70}) == {"x.h": "y.h"}


def test_one_header_swapped_for_another_is_no_rename():
    assert inferred({"a.c": ["light.h"]}, {"a.c": ["heavy.h"]}, {"light.h": 70}, {"heavy.h": 9000}) == {}


def test_an_unrelated_source_of_the_same_name_is_no_rename():
    assert inferred({"old/main.c": ["x.h"]}, {"new/main.c": ["y.h", "z.h"]}) == {}


def test_compiler_records_show_a_move_by_its_readers():
    base, head = (recorded_snapshot({"a.c": [f"{top}/x.h"]}) for top in ("old", "new"))

    assert infer_renames(base, head, {}) == {"old/x.h": "new/x.h"}


def test_a_header_renamed_while_an_includer_drops_it_is_followed():
    base = {"a.c": ["cpu.h"], "b.c": ["cpu.h"], "c.c": ["cpu.h"], "cpu.h": ["log.h"]}
    head = {"a.c": ["handle.h"], "b.c": ["handle.h"], "c.c": [], "handle.h": ["log.h"]}

    assert inferred(base, head) == {"cpu.h": "handle.h"}
