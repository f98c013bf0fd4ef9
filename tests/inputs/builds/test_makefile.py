import pytest

from buildimpact.inputs.builds.make.makefile import Makefile

FILES = {"/p/rules.mk": "TOOL = gen.py\n", "/p/a.y": "", "/p/sub/b.def": "", "/p/gen.py": ""}


def inputs(text, target):
    makefile = Makefile(text, "/p/build", FILES.get, FILES.__contains__)
    rule = makefile.rule_for(f"/p/build/{target}")
    return rule and rule.is_understood and list(map(makefile.path_of, rule.prerequisites))


@pytest.mark.parametrize(
    ("text", "target", "expected"),
    [
        ("VPATH = ..\n.y.c:\n\tbison $<\n", "a.c", ["/p/a.y"]),
        ("VPATH = ..\n.y.c:\n\tbison $<\n", "other.c", None),
        (
            "VPATH := ..\ninclude ../rules.mk\n%.h: %.def $(TOOL) ; x\n",
            "sub/b.h",
            ["/p/sub/b.def", "/p/gen.py"],
        ),
        ("A = x.def\nA += y.def\n$(A:.def=.h): %.h: ../%.def | folder\n\tx\n", "y.h", ["/p/y.def"]),
        ("a.h b.h &: ../a.y # both\n\tx\na.h: V = c:d\n", "a.h", ["/p/a.y"]),
        ("vpath %.def ../sub\n%.h: %.def ; x\n", "b.h", ["/p/sub/b.def"]),
        ("TOP = ..\ninclude $(TOP)/rules.mk a.d\na.h: ../$(TOOL) ; x\n", "a.h", ["/p/gen.py"]),
        ("a.h: $(wildcard *.def)\n\tx\n", "a.h", False),
    ],
)
def test_prerequisites_of_a_generated_file(text, target, expected):
    assert inputs(text, target) == expected


def test_rules_that_blow_up_are_not_followed():
    names = " ".join(f"{number}.h" for number in range(5000))

    assert inputs(f"ALL = {names}\n$(ALL): $(ALL)\n", "1.h") is None


def test_generator_whose_rule_calls_a_function_is_named(read):
    files = {"Makefile": "all.h: $(wildcard *.def) ; cat $^ > $@\n", "a.d": "a.o: a.c all.h\n"}

    assert read(files, root="/p", build_dir="/p").codes == ["generated_not_followed"]
