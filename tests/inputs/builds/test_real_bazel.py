"""A real Bazel workspace, built without a network and judged by the compilations that Bazel reruns.

It takes over a minute, so it runs only if TEST_BAZEL names the program. Bazel 7 is needed: later versions
download their C++ rules.
"""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.tools import answer, buildimpact, write_files

BAZEL = os.environ.get("TEST_BAZEL", "")
pytestmark = pytest.mark.skipif(not BAZEL, reason="set TEST_BAZEL to the path of Bazel 7")

# These stand in for the two repositories that Bazel would download.
STUBS = {
    **dict.fromkeys(["cc/WORKSPACE", "cc/cc/BUILD", "java/WORKSPACE", "java/java/BUILD"], ""),
    "cc/cc/defs.bzl": "cc_toolchain = native.cc_toolchain\ncc_toolchain_suite = native.cc_toolchain_suite\n",
    "java/toolchains/BUILD": "",
    "java/java/repositories.bzl": "def rules_java_dependencies(): pass\ndef rules_java_toolchains(): pass\n",
    "java/toolchains/local_java_repository.bzl": "def local_java_repository(**_): pass\n",
    "java/toolchains/jdk_build_file.bzl": 'JDK_BUILD_TEMPLATE = ""\n',
}
PUBLIC = 'package(default_visibility = ["//visibility:public"])\n'
WORKSPACE = {
    ".bazelignore": "vendor\n",
    "WORKSPACE": 'local_repository(name = "unit", path = "vendor/unit")\n'
    'local_repository(name = "far", path = "../far")\n',
    "vendor/unit/WORKSPACE": "",
    "vendor/unit/BUILD": PUBLIC + 'cc_library(name = "unit", srcs = ["unit.c"], hdrs = ["unit.h"])\n',
    "vendor/unit/unit.h": "enum { GRAM = 1 };\n",
    "vendor/unit/unit.c": '#include "unit.h"\nint gram = GRAM;\n',
    "../far/WORKSPACE": "",
    "../far/BUILD": PUBLIC + 'cc_library(name = "far", srcs = ["far.c"], hdrs = ["far.h"])\n',
    "../far/far.h": "enum { FAR = 1 };\n",
    "../far/far.c": '#include "far.h"\nint far = FAR;\n',
    "scale/BUILD": PUBLIC
    + """cc_library(name = "scale", srcs = ["a/weigh.c", "b/weigh.c", "start.s"], hdrs = ["api/scale.h"],
           strip_include_prefix = "api", include_prefix = "shop", deps = ["@unit", "@far"])
cc_test(name = "scale_test", srcs = ["scale_test.c"], deps = [":scale"])
""",
    "scale/api/scale.h": "enum { MOST = 5 };\n",
    "scale/a/weigh.c": '#include "shop/scale.h"\n#include "unit.h"\nint most = MOST * GRAM;\n',
    "scale/b/weigh.c": '#include "scale/api/scale.h"\n#include "far.h"\nint least = MOST - FAR;\n',
    "scale/start.s": "",
    "scale/scale_test.c": "extern int most;\nint main(void) { return !most; }\n",
    "till/BUILD": """cc_binary(name = "tool", srcs = ["tool.c"], deps = ["//scale"])
genrule(name = "prices", srcs = ["prices.txt"], outs = ["prices.h"], tools = [":tool"],
        cmd = "$(location :tool) > $@; cat $< >> $@")
cc_binary(name = "till", srcs = ["main.c", "prices.h"])
sh_test(name = "smoke", srcs = ["smoke.sh"], data = [":till", "expected.txt"])
""",
    "till/tool.c": '#include <stdio.h>\n#include "shop/scale.h"\n'
    'int main(void) { printf("enum { LIMIT = %d };", MOST); }\n',
    "till/prices.txt": "enum { APPLE = 2 };\n",
    "till/main.c": '#include "till/prices.h"\nint main(void) { return APPLE > LIMIT; }\n',
    "till/smoke.sh": "#!/bin/sh\n",
    "till/expected.txt": "",
}


class Workspace:
    def __init__(self, top):
        write_files(top / "stubs", STUBS)
        (top / "ws").mkdir()
        self.top, self.folder = top, write_files(top / "ws", WORKSPACE)
        (self.folder / "till/smoke.sh").chmod(0o755)

    def bazel(self, command, *arguments):
        # Some packages of Bazel have their Java beside them.
        java = Path(BAZEL).resolve().parents[1] / "lib/jvm"
        startup = ["--batch", "--host_jvm_args=-XX:TieredStopAtLevel=1", "--ignore_all_rc_files"]
        offline = [
            *("--noenable_bzlmod", "--experimental_repository_disable_download", "--repository_cache="),
            f"--override_repository=rules_cc={self.top}/stubs/cc",
            f"--override_repository=rules_java_builtin={self.top}/stubs/java",
        ]
        done = subprocess.run(
            [BAZEL, *startup, f"--output_base={self.top}/base", command, *offline, *arguments],
            cwd=self.folder,
            env=os.environ | ({"JAVA_HOME": str(java)} if java.is_dir() else {}),
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert done.returncode == 0, done.stderr
        return done

    def build(self, *flags):
        """The objects that were compiled, spelled as units are."""
        done = self.bazel("build", "//...", "--subcommands", f"--disk_cache={self.top}/cache", *flags)
        objects = re.findall(r" -c \S+ -o (\S+\.o)\)", done.stderr)
        return sorted(re.sub(r"^bazel-out/\w+-(?:fastbuild|opt)/bin/", "", each) for each in objects)

    def query(self, *flags):
        graph = self.bazel("aquery", "--output=jsonproto", "deps(//...)", *flags).stdout
        write_files(self.top, {"actions.json": graph})

    def report(self, *arguments):
        return answer("report", *arguments, cwd=self.folder)

    def affected(self, path, *inputs):
        done = buildimpact(
            "affected", "bazel-bin", *inputs, "--changed", path, "--format", "json", cwd=self.folder
        )
        return json.loads(done.stdout)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("bazel"))
    workspace.objects = workspace.build("--execution_log_json_file=../log.json", "--profile=../profile.json")
    workspace.query()
    return workspace


def codes(report):
    return [each["code"] for each in report["warnings"]]


@pytest.mark.parametrize("timings", ["../log.json", "../profile.json"])
def test_every_compilation_is_a_timed_unit(built, timings):
    report = built.report("bazel-bin", timings, "--changed", "scale/api/scale.h")
    written = {each["path"]: each["units"] for each in report["headers"] if "bazel-out" not in each["path"]}

    assert (report["total_units"], report["complete"]) == (len(built.objects), True)
    assert written == {"scale/api/scale.h": 6, "vendor/unit/unit.h": 4}
    assert report["rebuild"]["compile_seconds"] > 0
    assert codes(report) == ["generated_not_followed", "assembler_not_followed"]


@pytest.mark.parametrize(
    ("path", "targets", "tests"),
    [
        ("till/prices.txt", ["//till:prices", "//till:till"], ["//till:smoke"]),
        ("till/expected.txt", [], ["//till:smoke"]),
        ("scale/scale_test.c", ["//scale:scale_test"], ["//scale:scale_test"]),
    ],
)
def test_affected_gives_labels(built, path, targets, tests):
    found = built.affected(path, "../actions.json")

    assert (found["everything"], found["targets"], found["tests"]) == (False, targets, tests)


def test_packed_records_need_the_action_graph_for_virtual_headers(built):
    packed = shutil.make_archive(built.top / "records", "gztar", built.folder / "bazel-out")
    alone, whole = (
        built.report(packed),
        built.report(packed, "../actions.json", "--changed", "scale/api/scale.h"),
    )

    assert not alone["complete"] and "links_unresolved" in codes(alone)
    assert (whole["complete"], whole["total_units"], whole["rebuild"]["units"]) == (
        True,
        len(built.objects),
        9,
    )


def test_units_are_those_that_bazel_recompiles(built):
    claimed = built.affected("scale/api/scale.h", "../actions.json")["units"]
    write_files(built.folder, {"scale/api/scale.h": "enum { MOST = 6 };\n"})

    assert claimed == built.build()
    assert built.report("bazel-bin", "--changed", "scale/api/scale.h")["rebuild"]["compile_seconds"] > 0


def test_source_that_left_its_target_is_no_unit(built):
    write_files(built.folder, {"scale/BUILD": WORKSPACE["scale/BUILD"].replace('"b/weigh.c", ', "")})
    built.build()

    assert built.report("bazel-bin")["total_units"] == len(built.objects) - 2


def test_cache_hits_are_missed_until_the_named_flags_keep_their_records(built):
    total = built.report("bazel-bin")["total_units"]
    shutil.rmtree(built.top / "base/action_cache")
    shutil.rmtree((built.folder / "bazel-out").resolve())
    built.build()
    cached = built.report("bazel-bin")
    flags = [
        each.replace("'", "") for each in re.findall(r"--\w+(?:='.*')?", cached["warnings"][0]["message"])
    ]
    shutil.rmtree((built.folder / "bazel-out").resolve())
    built.build(*flags)
    report = built.report("bazel-bin")

    assert (cached["total_units"], cached["complete"], len(flags)) == (total, False, 2)
    assert (report["total_units"], report["complete"]) == (total, True)


def test_one_configuration_is_counted_at_a_time(built):
    before = built.report("bazel-bin")["total_units"]
    tools = [each for each in built.affected("BUILD")["units"] if "-exec" in each]
    optimised = {*built.build("-c", "opt"), *tools}
    built.query("-c", "opt")
    [fastbuild] = (built.folder / "bazel-out").glob("*-fastbuild")

    assert set(built.affected("BUILD", "../actions.json")["units"]) == optimised
    assert built.report("bazel-out")["total_units"] == len(optimised)
    assert "several_configurations" in codes(built.report("bazel-out"))
    assert built.report("bazel-out", "--configuration", fastbuild.name)["total_units"] == before
