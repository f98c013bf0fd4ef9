"""Which file an include means, and which files are scanned."""

import json
import random
import shutil
import subprocess

import pytest

from buildimpact.inputs import scan
from buildimpact.inputs.compile_database import Compilation, read_compilations
from buildimpact.inputs.options import ReadOptions
from buildimpact.repo_config import PathRules
from buildimpact.sources.source import bytes_member, file_member
from tests.support.git import Checkout
from tests.support.graphs import header_counts
from tests.support.preprocessor import gcc_reads, reads_of
from tests.support.scans import commit_snapshot, folder_snapshot
from tests.support.tools import require, write_files

OPTIONS = ReadOptions(local=True)


def scanned(files, compilations=None, **rules):
    source = {name: bytes_member(name, text.encode()) for name, text in files.items()}
    return scan.read(source, ReadOptions(rules=PathRules(**rules)), compilations).snapshot


def warnings(snapshot):
    return {each.code: each.message for each in snapshot.warnings}


def database(folder, commands):
    entries = [
        {"directory": str(folder), "file": source, "arguments": ["c++", *flags, "-c", source, "-o", f"{n}.o"]}
        for n, (source, *flags) in enumerate(commands)
    ]
    return read_compilations(bytes_member("database", json.dumps(entries).encode()), {}, OPTIONS)


@pytest.mark.parametrize(
    ("spelling", "candidates", "meant"),
    [
        ('"x.h"', ["app/core/x.h", "x.h"], "app/core/x.h"),
        ('"x.h"', ["app/deep/er/x.h", "other/x.h"], "app/deep/er/x.h"),
        ("<lib/x.h>", ["include/lib/x.h", "tools/include/lib/x.h", "app/mylib/x.h"], "include/lib/x.h"),
        ('"../x.h"', ["app/x.h", "app/core/x.h"], "app/x.h"),
        ('"lib\\x.h"', ["include/lib/x.h"], "include/lib/x.h"),
        ('"LIB/X.H"', ["include/lib/x.h"], "include/lib/x.h"),
        ('"X.h"', ["app/core/x.h", "include/X.h"], "include/X.h"),
        ('"table.any"', ["data/table.any"], "data/table.any"),
        ("<Eigen/Core>", ["vendor/Eigen/Core"], "vendor/Eigen/Core"),
        ('"string.h"', ["app/core/string.h"], "app/core/string.h"),
        ("<string.h>", ["app/core/string.h"], None),
        ("<sys/types.h>", ["compat/sys/types.h"], None),
        ("<version>", ["scripts/version"], None),
        ("<json.h>", ["app/Json.h"], None),
        ('"math.h"', ["app/Math.h"], None),
    ],
)
def test_an_include_means_the_nearest_file_that_fits(spelling, candidates, meant):
    snapshot = scanned({"app/core/a.c": f"#include {spelling}", "README": ""} | dict.fromkeys(candidates, ""))

    assert (snapshot.headers, snapshot.warnings) == ([meant] if meant else [], ())


def test_a_tie_stays_open_until_an_include_folder_settles_it():
    files = {"a.c": "\n#include <asm/p.h>", "arch/x86/asm/p.h": "", "arch/arm/asm/p.h": ""}

    assert scanned(files).headers == []
    assert "<asm/p.h> at a.c:2" in warnings(scanned(files))["includes_ambiguous"]
    assert scanned(files, include_dirs=("./arch/x86/",)).headers == ["arch/x86/asm/p.h"]
    assert scanned(files, exclude=("arm",)).headers == ["arch/x86/asm/p.h"]


def test_an_include_folder_may_supply_a_standard_header():
    files = {"a.c": "#include <string.h>", "libc/string.h": ""}

    assert scanned(files, include_dirs=("libc",)).headers == ["libc/string.h"]


def test_a_librarys_header_is_not_its_namesake_in_an_include_folder():
    assert scanned({"a.c": "#include <zlib.h>", "inc/Zlib.h": ""}, include_dirs=("inc",)).headers == []


@pytest.mark.parametrize("spelling", ["<zlib.h>", '"zlib.h"'])
@pytest.mark.parametrize(("root", "headers"), [("/work", []), ("C:/work", ["inc/Zlib.h"])])
def test_compiler_commands_ignore_letter_case_only_on_windows(spelling, root, headers):
    files = {"a.c": f"#include {spelling}", "inc/Zlib.h": ""}

    assert scanned(files, database(root, [("a.c", "-Iinc")])).headers == headers


def test_unresolved_and_computed_includes_are_named_by_file_and_line():
    found = warnings(scanned({"a.c": '#include <zlib.h>\n#include "gone.h"\n#include NAME\n'}))

    assert found.keys() == {"includes_unresolved", "includes_computed"}
    assert '1, such as "gone.h" at a.c:2' in found["includes_unresolved"]
    assert "NAME at a.c:3" in found["includes_computed"]


def test_a_source_that_any_other_file_includes_is_no_unit():
    snapshot = scanned({"a.c": '#include "a.c"', "part.c": "", "unused.h": '#include "part.c"'})

    assert [unit.source for unit in snapshot.units] == ["a.c"]


def test_excluded_files_are_neither_counted_nor_missed():
    files = {"a.c": '#include "v.h"', "vendor/v.h": "", "vendor/v.c": ""}
    snapshot = scanned(files, exclude=("vendor",), third_party=("ext",))

    assert (list(snapshot.units_by_file), snapshot.warnings, snapshot.third_party) == (["a.c"], (), ("ext",))


def test_a_listed_source_counts_each_time_and_a_missing_one_makes_the_scan_incomplete():
    listed = [Compilation("a.c"), Compilation("a.c"), Compilation("gone.c")]
    snapshot = scanned({"a.c": '#include "a.h"', "a.h": "", "b.c": '#include "a.h"'}, listed)

    assert [unit.key for unit in snapshot.units] == ["a.c", "a.c#2", "gone.c"]
    assert (header_counts(snapshot), snapshot.complete) == ({"a.h": 2}, False)
    assert "gone.c" in warnings(snapshot)["sources_missing"]


@pytest.mark.parametrize(("top", "header"), [("project-1.0", "a.h"), ("src", "src/a.h")])
def test_an_archives_wrapping_folder_is_not_part_of_its_paths(top, header):
    assert scanned({f"{top}/a.c": '#include "a.h"', f"{top}/a.h": ""}).headers == [header]


def test_an_archive_never_leads_to_the_disk(tmp_path):
    write_files(tmp_path, {"outside.h": ""})
    files = {"a.c": f'#include "{tmp_path}/outside.h"\n#include "outside.h"'}

    assert scanned(files, include_dirs=(str(tmp_path),)).headers == []


@pytest.mark.parametrize("seed", range(8))
def test_with_compiler_commands_each_unit_reads_what_gcc_reads(tmp_path, seed):
    chance = random.Random(seed)
    folders, names = ["p", "q", "q/r"], ["u.h", "v.h", "w.h", "x.h"]

    def text(path):
        lines = [
            chance.choice(['#include "{}"', "#include <{}>"]).format(each) for each in chance.sample(names, 2)
        ]
        return f"#pragma once\n// {path}\n" + "\n".join(lines) + "\n"

    paths = [f"{folder}/{name}" for folder in folders for name in chance.sample(names, 2)]
    paths += [f"last/{name}" for name in names] + ["a.c", "p/b.c"]
    write_files(tmp_path, {path: text(path) for path in paths})
    commands = [
        (source, *(f"-I{each}" for each in chance.sample(folders, 2)), "-Ilast", *extra)
        for source in ("a.c", "p/b.c")
        for extra in ((), ("-iquote", "q/r/.."), ("-include", "w.h"))
    ]

    snapshot = folder_snapshot(tmp_path, OPTIONS, database(tmp_path, commands))

    assert reads_of(snapshot) == [gcc_reads(tmp_path, *command) for command in commands]


def test_include_next_goes_on_along_the_search_path(tmp_path):
    write_files(
        tmp_path,
        {"a.c": "#include <x.h>\n", "p/x.h": "#include_next <x.h>\n", "q/x.h": "", "r/x.h": "int r;"},
    )
    commands = [("a.c", "-Ip", "-Iq", "-Ir"), ("a.c", "-Ip", "-Ir"), ("a.c", "-Iq", "-Ip")]

    snapshot = folder_snapshot(tmp_path, OPTIONS, database(tmp_path, commands))

    assert reads_of(snapshot) == [gcc_reads(tmp_path, *command) for command in commands]
    assert scanned({"a.c": '#include "p/x.h"', "p/x.h": "#include_next <x.h>", "q/x.h": ""}).total_pairs == 3


def test_a_database_made_in_another_folder_still_applies(tmp_path):
    write_files(tmp_path, {"src/a.c": "#include <x.h>", "p/x.h": "", "q/x.h": ""})
    listed = database("/ci/work/build", [("/ci/work/src/a.c", "-I/ci/work/q")])

    assert folder_snapshot(tmp_path, OPTIONS, listed).headers == ["q/x.h"]


def test_a_linked_header_is_counted_under_its_real_path(tmp_path):
    write_files(tmp_path, {"a.c": '#include "api/x.h"\n#include "y.h"\n', "src/x.h": "", "src/z.h": "int z;"})
    (tmp_path / "api").symlink_to("src")
    (tmp_path / "y.h").symlink_to("api/z.h")
    (tmp_path / "loop").symlink_to("loop")

    assert reads_of(folder_snapshot(tmp_path, OPTIONS, None)) == [gcc_reads(tmp_path, "a.c")]


@pytest.mark.parametrize("ignored", [None, "", "CMakeCache.txt\n", "out/\n"])
def test_a_build_folder_in_the_tree_holds_no_sources(tmp_path, ignored):
    files = {"a.c": "", "CMakeFiles/3.25/CompilerIdC/id.c": "", "out/CMakeCache.txt": "", "out/made.c": ""}
    if ignored is not None:
        Checkout.create(tmp_path).commit({".gitignore": ignored})

    snapshot = folder_snapshot(write_files(tmp_path, files), OPTIONS, None)

    assert [unit.source for unit in snapshot.units] == ["a.c"]


@pytest.mark.parametrize("build", ["project/build", "elsewhere"])
def test_cmakes_precompiled_header_is_followed_through_the_build_folder(tmp_path, build):
    checkout = Checkout.create(tmp_path / "project")
    script = "project(p C)\nadd_library(p a.c)\ntarget_precompile_headers(p PRIVATE big.h)\n"
    base = checkout.commit({".gitignore": "build\n", "CMakeLists.txt": script, "a.c": "", "big.h": ""})
    configure = ["-S", checkout.folder, "-B", tmp_path / build, "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"]
    subprocess.run([require("cmake"), *configure], check=True, capture_output=True)
    listed = read_compilations(file_member(str(tmp_path / build / "compile_commands.json")), {}, OPTIONS)

    scanner = scan.Scanner(checkout.folder, OPTIONS, listed)

    assert (header_counts(scanner.reading.snapshot)["big.h"], scanner.reading.snapshot.warnings) == (2, ())
    assert scanner.commit(base) == scanner.reading.snapshot


def test_the_working_tree_has_edits_and_new_files_but_no_ignored_or_deleted_ones(tmp_path):
    checkout = Checkout.create(tmp_path)
    base = checkout.commit({".gitignore": "scratch.c", "a.c": "", "b.c": '#include "a.h"', "a.h": ""})
    write_files(tmp_path, {"a.c": '#include "a.h"', "b.c": None, "new.c": '#include "a.h"', "scratch.c": ""})

    scanner = scan.Scanner(tmp_path, OPTIONS, None)

    assert reads_of(scanner.reading.snapshot) == [{"a.c", "a.h"}, {"new.c", "a.h"}]
    assert reads_of(scanner.commit(base)) == [{"a.c"}, {"b.c", "a.h"}]
    assert scanner.commit(base) == commit_snapshot(tmp_path, base, OPTIONS, None)


def test_a_sparse_checkout_is_scanned_whole(tmp_path):
    checkout = Checkout.create(tmp_path)
    checkout.commit({"app/a.c": '#include "x.h"', "lib/x.h": "", "lib/x.c": '#include "x.h"'})
    checkout.git("sparse-checkout", "set", "app")

    assert header_counts(folder_snapshot(tmp_path, OPTIONS, None)) == {"lib/x.h": 2}


def test_a_tree_unpacked_in_an_ignored_folder_is_scanned_without_git(tmp_path):
    Checkout.create(tmp_path).commit({".gitignore": "downloads"})
    write_files(tmp_path, {"downloads/a.c": ""})

    assert len(folder_snapshot(tmp_path / "downloads", OPTIONS, None).units) == 1


def test_a_large_tree_gives_the_same_counts_from_disk_and_from_git(tmp_path):
    checkout = Checkout.create(tmp_path)
    head = checkout.commit(
        {f"s{n}.c": f'#include "h{n % 2}.h"' for n in range(3000)} | {"h0.h": "", "h1.h": ""}
    )
    from_git = commit_snapshot(tmp_path, head, OPTIONS, None)
    shutil.rmtree(tmp_path / ".git")

    assert header_counts(from_git) == {"h0.h": 1500, "h1.h": 1500}
    assert folder_snapshot(tmp_path, OPTIONS, None) == from_git


def test_what_an_excluded_header_includes_still_counts():
    files = {"a.c": '#include "v.h"', "vendor/v.h": '#include "config.h"\n#include "gone.h"', "config.h": ""}
    snapshot = scanned(files, exclude=("vendor",))

    assert (header_counts(snapshot), snapshot.warnings) == ({"config.h": 1}, ())


def test_a_misspelt_include_folder_is_named():
    snapshot = scanned({"a.c": "", "include/a.h": ""}, include_dirs=("include", "inclde"))

    assert "1, such as inclde." in warnings(snapshot)["include_dirs_missing"]


def test_a_source_deleted_since_it_was_listed_is_whole_at_the_base(tmp_path):
    base = Checkout.create(tmp_path).commit({"a.c": '#include "a.h"', "a.h": "", "b.c": ""})
    write_files(tmp_path, {"a.c": None})

    snapshot = scan.Scanner(tmp_path, OPTIONS, [Compilation("a.c"), Compilation("b.c")]).commit(base)

    assert (header_counts(snapshot), snapshot.complete) == ({"a.h": 1}, True)


def test_a_builds_absolute_link_leads_back_into_the_tree(tmp_path):
    write_files(tmp_path, {"a.c": "#include <lib/x.h>\n", "src/x.h": "", "out/CMakeCache.txt": ""})
    (tmp_path / "out/lib").symlink_to(tmp_path / "src")

    snapshot = folder_snapshot(tmp_path, OPTIONS, database(tmp_path, [("a.c", "-Iout")]))

    assert reads_of(snapshot) == [gcc_reads(tmp_path, "a.c", "-Iout")]


def test_a_projects_header_off_every_search_path_is_reported(tmp_path):
    write_files(tmp_path, {"a.c": "#include <x.h>\n#include <zlib.h>\n", "src/x.h": ""})

    snapshot = folder_snapshot(tmp_path, OPTIONS, database(tmp_path, [("a.c", "-Icopies")]))

    assert "1, such as <x.h> at a.c:1" in warnings(snapshot)["includes_unresolved"]


def test_commands_with_an_unread_response_file_fall_back_on_the_nearest_file(tmp_path):
    write_files(tmp_path, {"a.c": "#include <x.h>\n", "src/x.h": ""})

    snapshot = folder_snapshot(tmp_path, OPTIONS, database(tmp_path, [("a.c", "@gone.rsp")]))

    assert snapshot.headers == ["src/x.h"]
