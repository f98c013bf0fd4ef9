"""A checkout explains a compiler's or Doxygen's counts, and estimates their base."""

from dataclasses import replace

import pytest
from hypothesis import given, settings

from buildimpact.inputs.checkout.base_snapshot import rewind
from buildimpact.inputs.checkout.includes import enrich
from buildimpact.inputs.options import ReadOptions
from buildimpact.sources.git.changes import Change, diff
from buildimpact.sources.git.repository import Repository
from tests.support.git import Checkout
from tests.support.graphs import header_counts, include_graphs, reached, recorded_snapshot, snapshot_of
from tests.support.preprocessor import gcc_reads, reads_of
from tests.support.tools import write_files

OPTIONS = ReadOptions(local=True)
PROJECT = {
    "a.c": '#define FAST\n#include "mode.h"\n',
    "b.c": '#include "mode.h"\n#include "log.h"\n',
    "inc/mode.h": '#ifdef FAST\n#include "fast.h"\n#else\n#include "slow.h"\n#endif\n#include "base.h"\n',
    "inc/log.h": '#ifdef _WIN32\n#include "fast.h"\n#endif\n#include "text.h"\n',
    "inc/fast.h": "int fast;\n",
    "inc/slow.h": "int slow;\n",
    "inc/base.h": "int base;\n",
    "inc/text.h": '#include "chars.h"\n',
    "inc/chars.h": "int chars;\n",
}


def compiled(folder):
    sources = sorted(path.name for path in folder.glob("*.c"))
    return recorded_snapshot({each: gcc_reads(folder, each, "-Iinc", "-Imoved") - {each} for each in sources})


def test_includes_lines_and_sizes_are_added_and_no_count_changes(tmp_path):
    before = compiled(write_files(tmp_path, PROJECT))

    after = enrich(before, tmp_path, OPTIONS)

    assert (after.units_by_file, after.include_kind) == (before.units_by_file, "direct")
    assert (after.lines_of("inc/mode.h", "inc/slow.h"), after.size_bytes["inc/fast.h"]) == ((4,), 10)
    assert after.includes["inc/log.h"] == ("inc/text.h",)
    assert after.entries.keys() == {"a.c", "b.c"}


def test_the_records_settle_which_of_two_files_an_include_means(tmp_path):
    write_files(tmp_path, {"a.c": "#include <x.h>", "b.c": "#include <x.h>", "p/x.h": "", "q/x.h": ""})

    after = enrich(recorded_snapshot({"a.c": ["q/x.h"], "b.c": ["p/x.h"]}), tmp_path, OPTIONS)

    assert after.includes == {"a.c": ("q/x.h",), "b.c": ("p/x.h",)}


def test_a_standard_name_is_the_projects_only_if_nothing_else_explains_the_file(tmp_path):
    files = {"a.c": '#include <string.h>\n#include "lib/string.h"\n#include <time.h>'}
    write_files(tmp_path, files | {"lib/string.h": "", "libc/time.h": ""})

    after = enrich(recorded_snapshot({"a.c": ["lib/string.h", "libc/time.h"]}), tmp_path, OPTIONS)

    assert (after.includes["a.c"], after.lines["a.c"]) == (("lib/string.h", "libc/time.h"), ((2,), (3,)))


def test_a_guessed_root_and_lost_letter_case_are_restored_in_every_field(tmp_path):
    write_files(tmp_path, {"engine/Main.c": '#include "Mesh.h"', "engine/Mesh.h": ""})
    before = recorded_snapshot(
        {"main.c": ["mesh.h", "out/v.h"]},
        seconds={"main.c": 2.0},
        generated={"out/v.h": ""},
        root_guessed=True,
        ignore_case=True,
    )

    after = enrich(before, tmp_path, OPTIONS)

    assert header_counts(after) == {"engine/Mesh.h": 1, "engine/out/v.h": 1}
    assert (after.units[0].key, after.seconds) == ("engine/Main.c", {"engine/Main.c": 2.0})
    assert list(after.generated) == ["engine/out/v.h"]


def test_a_partial_path_becomes_the_file_that_its_includer_means(tmp_path):
    write_files(tmp_path, {"net/a.c": '#include "util.h"', "net/util.h": "", "core/util.h": ""})
    before = snapshot_of({"a.c": ["util.h"]}, "doxygen", lines={}, partial_paths=frozenset({"a.c", "util.h"}))

    after = enrich(before, tmp_path, OPTIONS)

    assert (header_counts(after), after.partial_paths) == ({"net/util.h": 1}, frozenset())


def test_two_files_of_a_snapshot_never_become_one(tmp_path):
    write_files(tmp_path, {"a.c": "", "b.c": "", "x.h": ""})
    before = recorded_snapshot({"a.c": ["x.h"], "b.c": ["X.h"]})

    assert enrich(before, tmp_path, OPTIONS).units_by_file == before.units_by_file


def test_another_projects_checkout_changes_nothing(tmp_path):
    write_files(tmp_path, {"main.c": '#include "other.h"', "util.h": ""})
    other_files = recorded_snapshot({"main.c": ["mesh.h"], "mesh.c": ["mesh.h"], "gpu.c": []})
    same_names = snapshot_of({"main.c": ["util.h"]}, "doxygen")

    assert enrich(other_files, tmp_path, OPTIONS) is other_files
    assert enrich(same_names, tmp_path, OPTIONS) is same_names


def rewound(checkout, base, changed, head):
    head = enrich(head, checkout.folder, OPTIONS)
    repository = Repository(checkout.folder)
    return rewind(head, repository, base, Change(list(changed), diff(repository, base).renames), OPTIONS)


@pytest.mark.parametrize(
    "change",
    [
        pytest.param({"inc/base.h": '#include "text.h"\n'}, id="an include is added"),
        pytest.param(
            {"inc/base.h": '#include "new.h"\n', "inc/new.h": '#include "text.h"\n'}, id="a new header"
        ),
        pytest.param({"b.c": '#include "mode.h"\n#include "text.h"\n'}, id="an include is narrowed"),
        pytest.param(
            {"inc/log.h": PROJECT["inc/log.h"].replace('#include "text.h"', "")}, id="one is removed"
        ),
        pytest.param({"inc/text.h": "", "inc/chars.h": None}, id="a header is deleted"),
        pytest.param({"aa.c": '#include "log.h"\n'}, id="a unit is added"),
        pytest.param({"inc/mode.h": "\n" + PROJECT["inc/mode.h"]}, id="conditional includes move"),
        pytest.param({"inc/text.h": None, "moved/text.h": PROJECT["inc/text.h"]}, id="a header moves"),
        pytest.param({"b.c": None, "c.c": PROJECT["b.c"]}, id="a source is renamed"),
        pytest.param({"log.h": "int shadow;\n"}, id="a new header hides an old one"),
    ],
)
def test_the_estimated_base_is_what_gcc_read_there(tmp_path, change):
    checkout = Checkout.create(tmp_path)
    # The scan cannot know that a condition is false in a file that the head no longer reads.
    certain = {"inc/log.h": '#include "text.h"\n'} if "inc/log.h" not in change else {}
    base = checkout.commit(PROJECT | certain)
    truth = compiled(tmp_path)
    checkout.commit(change)

    estimate = rewound(checkout, base, change, compiled(tmp_path))

    assert (estimate.units, reads_of(estimate)) == (truth.units, reads_of(truth))


@settings(max_examples=30)
@given(include_graphs(), include_graphs())
def test_rewinding_any_change_of_includes_gives_the_bases_closure(tmp_path_factory, before, after):
    def files(graph):
        return {
            path: f"// {path}\n" + "".join(f'#include "{each}"\n' for each in graph[path]) for path in graph
        }

    def records(graph):
        return recorded_snapshot(
            {path: reached(graph, path) - {path} for path in sorted(graph) if ".c" in path}
        )

    after = before | after
    checkout = Checkout.create(tmp_path_factory.mktemp("project"))
    base = checkout.commit(files(before))
    write_files(checkout.folder, files(after))
    changed = [path for path in after if after[path] != before.get(path)]
    head = replace(records(after), seconds={"s0.c": 1.0})

    estimate = rewound(checkout, base, changed, head)

    assert (estimate.units_by_file, estimate.seconds) == (records(before).units_by_file, {"s0.c": 1.0})
