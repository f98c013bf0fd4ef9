"""The gate on real builds that have not seen the change, and on their sound counterparts."""

import io
import os
import shutil
import tarfile
import time

import pytest

from tests.support.builds import GENERATORS, CMakeBuild, run
from tests.support.git import Checkout
from tests.support.tools import answer, buildimpact, write_files

each_generator = pytest.mark.parametrize("generator", GENERATORS)
LISTS = "cmake_minimum_required(VERSION 3.16)\nproject(p C)\nadd_library(p a.c b.c{})\n"
BUDGET = "[budget]\nmax_pairs_added = 1\n"
FILES = {
    ".buildimpact.toml": BUDGET,
    "core.h": "",
    "gpu.h": "",
    "a.c": '#include "core.h"\n',
    "b.c": '#include "core.h"\n',
}
COSTLY = {"core.h": '#include "gpu.h"\n'}
MAKEFILE = {
    "Makefile": "all: $(patsubst %.c,%.o,$(wildcard *.c))\n%.o: %.c ; cc -MMD -c $< -o $@\n-include *.d\n",
    ".gitignore": "*.[od]\n",
}


@pytest.fixture
def checkout(tmp_path):
    checkout = Checkout.create(tmp_path / "p")
    checkout.commit({"CMakeLists.txt": LISTS.format(""), **FILES})
    return checkout


def built(checkout, generator="Ninja"):
    build = CMakeBuild(checkout.folder, generator=generator, folder=checkout.folder.parent / "build")
    build.build()
    time.sleep(0.02)
    return build


def commit_later(checkout, files):
    """Git's dates are whole seconds."""
    time.sleep(1.05 - time.time() % 1)
    return checkout.commit(files)


def judged(*arguments, **options):
    budget = answer(*arguments, **options)["budget"]
    return budget["status"], budget["cause"]


def packed_elsewhere(build, checkout):
    """The build as a second job sees it: an archive, and a new clone under another path."""
    archive = shutil.make_archive(build.folder, "tar", build.folder)
    clone = checkout.folder.with_name("clone")
    checkout.git("clone", "-q", ".", clone)
    shutil.rmtree(checkout.folder)
    return archive, clone


@each_generator
def test_a_commit_is_judged_only_once_it_is_built(checkout, generator):
    build = built(checkout, generator)
    checkout.commit(COSTLY)

    budget = answer("report", build.folder)["budget"]

    assert (budget["status"], budget["cause"]) == ("inconclusive", "build_outdated")
    assert "core.h" in budget["reason"]
    assert "build again" in budget["next_step"]
    build.build()
    assert judged("report", build.folder, status=1) == ("fail", None)


def test_require_verdict_fails_the_job_unless_the_change_is_overridden(checkout):
    build = built(checkout)
    checkout.commit({**COSTLY, ".buildimpact.toml": BUDGET + "require_verdict = true\n"})

    done = buildimpact("report", build.folder)

    assert (done.returncode, "require_verdict fails the job" in done.stdout) == (2, True)
    checkout.git("commit", "--amend", "-m", "Change\n\nBuildimpact-Override: no builder today")
    assert answer("report", build.folder)["budget"]["override"] == "no builder today"


def test_after_a_stale_push_the_next_commit_takes_no_blame(checkout, project):
    def push():
        return answer("push", build.folder, cwd=checkout.folder, env=project.env)

    build = built(checkout)
    push()
    checkout.commit(COSTLY)
    stale = push()
    checkout.commit({"core.h": COSTLY["core.h"] + "// A comment.\n"})
    build.build()
    innocent = push()
    checkout.commit({"README": ""})

    assert (stale["budget"]["cause"], stale["complete"]) == ("build_outdated", False)
    assert (innocent["budget"]["cause"], innocent["regressions"]) == ("base_stale", None)
    assert push()["budget"]["status"] == "pass"


@each_generator
def test_a_source_that_the_plan_does_not_know_yet_withholds_the_verdict(checkout, generator):
    build = built(checkout, generator)
    checkout.commit({"CMakeLists.txt": LISTS.format(" c.c"), "c.c": ""})

    assert judged("report", build.folder) == ("inconclusive", "plan_outdated")
    build.build()
    assert judged("report", build.folder) == ("pass", None)


@each_generator
def test_a_new_source_withholds_the_verdict_only_if_a_wildcard_would_take_it(checkout, generator):
    build = built(checkout, generator)
    commit_later(checkout, {"unlisted.c": ""})
    assert judged("report", build.folder) == ("pass", None)

    wildcard = "file(GLOB more CONFIGURE_DEPENDS c*.c)\ntarget_sources(p PRIVATE ${more})\n"
    checkout.commit({"CMakeLists.txt": LISTS.format("") + wildcard})
    build.build()
    commit_later(checkout, {"c.c": ""})

    assert judged("report", build.folder) == ("inconclusive", "plan_outdated")
    build.build()
    assert judged("report", build.folder) == ("pass", None)


def test_a_folder_that_was_only_configured_may_be_out_of_date_too(checkout):
    build = CMakeBuild(checkout.folder, folder=checkout.folder.parent / "build")
    commit_later(checkout, {"CMakeLists.txt": LISTS.format(" c.c"), "c.c": ""})

    assert judged("report", build.folder) == ("inconclusive", "plan_outdated")


def test_plain_make_has_not_seen_a_new_source(checkout):
    checkout.commit(MAKEFILE)
    run("make", cwd=checkout.folder)
    commit_later(checkout, {"c.c": ""})

    assert judged("report", checkout.folder, "--basis", "compiler") == ("inconclusive", "plan_outdated")
    run("make", cwd=checkout.folder)
    assert judged("report", checkout.folder, "--basis", "compiler") == ("pass", None)


def test_a_deleted_header_shows_that_the_build_is_old(checkout):
    build = built(checkout)
    checkout.commit({"core.h": None})

    assert judged("report", build.folder) == ("inconclusive", "build_outdated")


@pytest.mark.parametrize(
    ("files", "rebuilt", "verdict"),
    [
        ({"a.c": "broken"}, True, ("inconclusive", "build_outdated")),
        ({"a.c": "int a;"}, False, ("inconclusive", "build_outdated")),
        ({"CMakeLists.txt": LISTS.format(" c.c"), "c.c": ""}, False, ("inconclusive", "plan_outdated")),
        ({"a.c": "int a;"}, True, ("pass", None)),
        ({"CMakeLists.txt": LISTS.format("") + "# A comment.\n"}, True, ("pass", None)),
    ],
)
def test_an_archive_is_compared_with_the_dates_of_commits(checkout, files, rebuilt, verdict):
    build = built(checkout)
    commit_later(checkout, files)
    if rebuilt:
        build.build(check=False)

    assert judged("report", *packed_elsewhere(build, checkout)) == verdict


def test_a_build_that_was_restored_beside_a_fresh_checkout_is_old(checkout):
    build = built(checkout)
    commit_later(checkout, {"a.c": "int a;"})
    for name in ("a.c", "b.c", "core.h", "CMakeLists.txt"):
        os.utime(checkout.folder / name)

    assert judged("report", build.folder) == ("inconclusive", "build_outdated")


def test_a_commit_that_was_made_after_its_build_is_judged(checkout):
    write_files(checkout.folder, {"a.c": "int a;"})
    build = built(checkout)
    commit_later(checkout, {})

    assert judged("report", shutil.make_archive(build.folder, "tar", build.folder)) == ("pass", None)


def test_an_archive_alone_shows_that_ninja_stopped_before_linking(checkout):
    build = built(checkout)
    write_files(checkout.folder, {"a.c": "broken", "b.c": "int b;"})
    build.build("--", "-k0", check=False)
    archive, _ = packed_elsewhere(build, checkout)

    report = answer("report", archive)

    assert (report["complete"], report["warnings"][0]["code"]) == (False, "build_unfinished")


def test_an_archive_alone_shows_that_make_left_an_old_object(checkout, tmp_path):
    write_files(checkout.folder, MAKEFILE)
    run("make", cwd=checkout.folder)
    os.utime(checkout.folder / "a.o", (time.time() - 60,) * 2)
    write_files(checkout.folder, {"a.c": "broken"})
    run("make", cwd=checkout.folder, check=False)
    run("tar", "cf", tmp_path / "records.tar", "a.o", "a.d", "b.o", "b.d", cwd=checkout.folder)

    assert answer("report", tmp_path / "records.tar")["complete"] is False


def test_an_archive_whose_times_were_all_reset_is_not_taken_for_old(checkout, tmp_path):
    checkout.commit({**MAKEFILE, "a.c": "int a;"})
    run("make", cwd=checkout.folder)
    run("tar", "cf", tmp_path / "records.tar", "--mtime=2020-01-01", "a.d", "b.d", cwd=checkout.folder)

    assert judged("report", tmp_path / "records.tar", checkout.folder) == ("pass", None)


def test_an_upload_of_records_older_than_their_commit_has_no_verdict(checkout, server, project):
    build = built(checkout)
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as archive:
        archive.add(build.folder, "build")
    path = f"/api/v1/projects/{project.env['BUILDIMPACT_PROJECT']}/commits/{'1' * 40}/snapshot"

    def cause(seconds_from_now):
        fields = {
            "changed": "core.h",
            "config": "[budget]\nmax_rebuild_units = 5",
            "committed_at": str(int(time.time()) + seconds_from_now),
            "file": ("build.tar", packed.getvalue()),
        }
        token = project.env["BUILDIMPACT_TOKEN"]
        return server.request("PUT", path, token, fields=fields).json()["budget"]["cause"]

    assert (cause(-60), cause(60)) == (None, "build_predates_commit")


def test_the_include_lines_show_an_old_build_whose_times_look_new(checkout):
    build = built(checkout)
    checkout.commit(COSTLY)
    os.utime(checkout.folder / "core.h", (1.5e9, 1.5e9))

    budget = answer("report", build.folder)["budget"]

    assert (budget["cause"], "core.h:1 includes gpu.h" in budget["reason"]) == ("records_contradicted", True)


def test_an_include_that_is_switched_off_or_vendored_contradicts_nothing(checkout):
    lists = LISTS.format("") + "target_include_directories(p SYSTEM PRIVATE vendor)\n"
    core = '#ifdef GPU\n#include "gpu.h"\n#endif\n#include "zlib/z.h"\n'
    checkout.commit({**MAKEFILE, "CMakeLists.txt": lists, "core.h": core, "vendor/more/zlib/z.h": ""})
    run("make", "--eval=export C_INCLUDE_PATH=vendor/more", cwd=checkout.folder)

    assert judged("report", checkout.folder, "--basis", "compiler") == ("pass", None)


@pytest.mark.parametrize("has_git", [True, False])
def test_a_depfile_that_is_cut_between_two_names_gives_no_verdict(checkout, has_git):
    checkout.commit({**MAKEFILE, ".buildimpact.toml": "[budget]\nmax_rebuild_units = 1\n"})
    run("make", cwd=checkout.folder)
    write_files(checkout.folder, {"a.d": "a.o: a.c\n" if has_git else "a.o: a.c"})
    if not has_git:
        shutil.rmtree(checkout.folder / ".git")

    verdict = judged("report", checkout.folder, "--basis", "compiler", "--changed", "core.h")

    assert verdict == ("inconclusive", "records_contradicted" if has_git else "records_unterminated")


@pytest.mark.parametrize("link", ["current.h", "current"])
def test_a_retargeted_link_is_neither_free_nor_within_budget(checkout, link):
    name, old, new = ("current.h", "v1/x.h", "v2/x.h") if link == "current.h" else ("current/x.h", "v1", "v2")
    (checkout.folder / link).symlink_to(old)
    checkout.commit({"v1/x.h": "", "v2/x.h": "#include <gpu.h>\n", "core.h": f'#include "{name}"\n'})
    write_files(checkout.folder, {"CMakeLists.txt": LISTS.format("") + "include_directories(.)\n"})
    checkout.commit({})
    build = built(checkout)
    (checkout.folder / link).unlink()
    (checkout.folder / link).symlink_to(new)
    checkout.commit({})
    assert build.build() == []

    assert judged("report", build.folder)[1] in ("link_retargeted", "records_contradicted")
    build.build("--clean-first")
    report = answer("report", build.folder)
    assert (report["rebuild"]["units"], report["budget"]["cause"]) == (2, "link_changed")
    assert judged("report", checkout.folder, status=1) == ("fail", None)


@pytest.mark.parametrize(
    ("files", "said"),
    [
        (COSTLY, "core.h:1 includes gpu.h"),
        ({"a.c": ""}, "a.c no longer includes core.h"),
        ({"b.c": None}, "b.c has been deleted"),
    ],
)
def test_doxygens_output_must_be_of_these_sources(checkout, tmp_path, files, said):
    def document():
        shutil.rmtree(tmp_path / "xml", ignore_errors=True)
        run("doxygen", tmp_path / "Doxyfile", cwd=checkout.folder)

    settings = f"GENERATE_XML=YES\nGENERATE_HTML=NO\nGENERATE_LATEX=NO\nOUTPUT_DIRECTORY={tmp_path}\n"
    write_files(tmp_path, {"Doxyfile": settings})
    checkout.commit({".buildimpact.toml": "[budget]\nmax_pairs_added = 9\n", "c.c": '#include "core.h"\n'})
    document()
    checkout.commit(files)

    budget = answer("report", tmp_path / "xml", checkout.folder)["budget"]

    assert (budget["cause"], said in budget["reason"]) == ("maps_outdated", True)
    document()
    assert judged("report", tmp_path / "xml", checkout.folder) == ("pass", None)


def test_a_checkout_that_git_refuses_is_named_as_the_cause(checkout):
    checkout.commit(COSTLY)
    foreign = {"GIT_TEST_ASSUME_DIFFERENT_OWNER": "1", "GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_COUNT": "0"}
    options = {"env": foreign, "cwd": checkout.folder}

    budget = answer("report", ".", **options)["budget"]

    assert (budget["status"], budget["cause"]) == ("inconclusive", "git_refused")
    assert f"safe.directory {checkout.folder}" in budget["next_step"]
    for command in (["report", ".", "--base", "main"], ["hotspots", "."]):
        done = buildimpact(*command, **options)
        assert (done.returncode, "safe.directory" in done.stderr) == (2, True)


def test_a_worktree_whose_repository_is_not_mounted_is_named_too(tmp_path):
    write_files(tmp_path, {**FILES, ".git": "gitdir: /elsewhere/.git/worktrees/p\n"})

    assert judged("report", tmp_path) == ("inconclusive", "git_refused")


@pytest.mark.parametrize(
    ("rule", "verdict", "warned"),
    [
        ('reach = [{path = "includes/gpu/**", max_units = 9}]', "inconclusive", "is it include/gpu/**?"),
        (
            'forbid = [{from = "*.h", to = "include/gpu/devise.h"}]',
            "inconclusive",
            "is it include/gpu/device.h?",
        ),
        ('forbid = [{from = "*.h", to = "/include/gpu/devise.h"}]', "inconclusive", "matches no file"),
        ('reach = [{path = "include/gpu/**", max_units = 9}]', "pass", "this build does not read"),
        ('forbid = [{from = "*.h", to = "include/gpu/**"}]', "pass", ""),
    ],
)
def test_a_glob_must_match_a_file_of_the_checkout(checkout, project, rule, verdict, warned):
    answer("push", ".", cwd=checkout.folder, env=project.env)
    checkout.commit({".buildimpact.toml": f"[budget]\n{rule}\n", "include/gpu/device.h": ""})

    for command in ("report", "push"):
        report = answer(command, ".", cwd=checkout.folder, env=project.env)
        messages = "".join(each["message"] for each in report["warnings"] if "budget" in each["code"])
        assert (report["budget"]["status"], warned in messages, bool(messages)) == (
            verdict,
            True,
            bool(warned),
        )


@pytest.mark.parametrize("before", ["", "#define WANTED <stddef.h>\n#include WANTED\n"])
def test_a_system_header_that_a_macro_names_does_not_pass_against_an_estimated_base(checkout, before):
    checkout.commit({"core.h": before})
    checkout.commit({"core.h": "#define WANTED <math.h>\n#include WANTED\n"})

    assert judged("report", built(checkout).folder) == ("inconclusive", "conditions_changed")


GUARDED = '#include "settings.h"\n#if WITH_GPU\n#include "gpu.h"\n#endif\n'


@pytest.mark.parametrize(
    ("change", "status"),
    [
        ({"core.h": '#include "settings.h"\n#include "gpu.h"\n'}, "inconclusive"),
        ({"settings.h": "#define WITH_GPU 1\n#define CORES 2\n"}, "inconclusive"),
        ({"settings.h": "#define WITH_GPU 0\n#define CORES 4\n", "core.h": "\n" + GUARDED}, "pass"),
    ],
    ids=["condition removed", "deciding macro", "another macro"],
)
def test_a_change_that_may_switch_an_include_on_does_not_pass_against_an_estimated_base(
    checkout, change, status
):
    checkout.commit({"core.h": GUARDED, "settings.h": "#define WITH_GPU 0\n#define CORES 2\n"})
    checkout.commit({"CMakeLists.txt": "set(CMAKE_EXPORT_COMPILE_COMMANDS ON)\n" + LISTS.format("")})
    checkout.commit(change)
    build = built(checkout).folder

    budget = answer("report", build)["budget"]

    assert (budget["status"], budget["cause"]) == (status, None if status == "pass" else "conditions_changed")
    if status == "inconclusive":
        assert (
            answer("report", checkout.folder, "--units", build / "compile_commands.json", status=1)["budget"][
                "status"
            ]
            == "fail"
        )


@pytest.mark.parametrize(
    ("edit", "cause"), [("", "checkout_differs"), (COSTLY["core.h"] + "#define VERSION 7\n", None)]
)
def test_a_push_must_hold_the_includes_of_the_commit_that_it_names(checkout, project, edit, cause):
    checkout.commit({".buildimpact.toml": "[budget]\nmax_pairs_added = 9\n"})
    answer("push", ".", cwd=checkout.folder, env=project.env)
    checkout.commit(COSTLY)
    write_files(checkout.folder, {"core.h": edit})

    assert judged("push", ".", cwd=checkout.folder, env=project.env)[1] == cause


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("target_compile_definitions(p PRIVATE WITH_GPU)", "conditions_changed"),
        ("target_compile_options(p PRIVATE -DWITH_GPU=1)", "conditions_changed"),
        ("target_precompile_headers(p PRIVATE gpu.h)", "conditions_changed"),
        ("# Not yet WITH_GPU.\nif(WIN32)\nendif()\ntarget_compile_definitions(p PRIVATE OTHER)", None),
    ],
)
def test_a_flag_that_may_switch_an_include_on_does_not_pass_against_an_estimated_base(checkout, line, cause):
    checkout.commit({"core.h": '#if WITH_GPU || defined(WIN32)\n#include "gpu.h"\n#endif\n'})
    checkout.commit({"CMakeLists.txt": f"{LISTS.format('')}{line}\n"})

    assert judged("report", built(checkout).folder) == ("inconclusive" if cause else "pass", cause)
