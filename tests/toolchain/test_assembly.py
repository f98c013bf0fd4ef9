"""Which differences between two compilations count."""

import subprocess

import pytest

from buildimpact.toolchain.assembly import COMPARABLE_FLAGS, read_program
from tests.support.tools import require

USED = """
extern "C" int puts(const char*);
static int calls;
static int twice(int n) { ++calls; return 2 * n; }
inline int shared(int n) { static int sum; return sum += n; }
int table[] = {1, 2};
int run(int n) { puts("run"); try { return twice(n) + shared(n) * 1.5 + calls; } catch (...) { return 0; } }
"""
HARMLESS = """
struct Unused { virtual int get() { return 1; } };
inline int idle() { return 3; }
static int unused_helper() { return idle() + *"other text" + 2.5; }
static const char* const name = "name";
"""
CHANGES = {
    "a string": USED.replace('"run"', '"ran"'),
    "a constant": USED.replace("1.5", "1.25"),
    "a local function": USED.replace("2 * n", "3 * n"),
    "data": USED.replace("{1, 2}", "{1, 3}"),
    "linkage": USED.replace('extern "C" ', ""),
    "visibility": USED.replace("int table", '__attribute__((visibility("hidden"))) int table'),
    "one variable for two": USED.replace("++calls", 'static int own; own += puts("")'),
    "start-up code": USED + 'static int started = puts("early");',
    "a definition": USED + "int more;",
}


def program(compiler, level, text):
    command = [require(compiler), level, "-g", "-flto", *COMPARABLE_FLAGS, "-o", "-", "-x", "c++", "-"]
    return read_program(subprocess.run(command, input=text.encode(), capture_output=True, check=True).stdout)


@pytest.fixture(scope="module", params=[("g++", "-O0"), ("g++", "-O2"), ("clang++", "-O1")], ids=" ".join)
def compiled(request):
    return request.param, program(*request.param, HARMLESS + USED)


def test_losing_what_nothing_uses_is_no_difference(compiled):
    setup, before = compiled

    assert before.difference(program(*setup, USED)) is None


@pytest.mark.parametrize("change", CHANGES)
def test_other_code_or_data_is_a_difference(compiled, change):
    setup, before = compiled
    after = program(*setup, CHANGES[change])

    assert before.difference(after) and after.difference(before)
