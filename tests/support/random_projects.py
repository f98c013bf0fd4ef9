"""Small random C projects with generators, copies, precompiled headers, sub-builds and conditions.

A seed gives one project, described both for CMake and by a plain makefile. Every generator passes each edit
of its inputs on to its output, so what really recompiles is also the upper bound.
"""

import random
from dataclasses import dataclass, field

MAIN = "int main(void) { return 0; }\n"
# The generators' own folder is the build folder. Their first argument is the project's.
JOIN = 'cat "$1/data/joined.txt" "$1/data/listed.txt" > joined.h\n'
JOIN += 'echo "joined.h: $1/data/listed.txt" > joined.dep\n'
STAMPED = 'cat "$1/data/stamped.txt" > "$(echo stamped).h"\ntouch stamped.stamp\n'


@dataclass
class Project:
    # Every file is one that the test edits.
    files: dict[str, str] = field(default_factory=dict)
    cmake: list[str] = field(default_factory=list)
    make: list[str] = field(default_factory=list)
    # The headers that the build writes, and CMake's targets that write them.
    generated: list[str] = field(default_factory=list)
    generators: list[str] = field(default_factory=list)
    # Build scripts, which the test does not edit.
    scripts: dict[str, str] = field(default_factory=dict)
    features: list[str] = field(default_factory=list)
    chance: random.Random = field(default_factory=random.Random)
    headers: list[str] = field(default_factory=list)

    def includes(self, names, most):
        """Some #include lines, a third of them under a macro that only some targets define."""
        lines = []
        for name in self.chance.sample(names, min(len(names), self.chance.randint(0, most))):
            condition = self.chance.choice(["", "", "", "", "#ifdef EXTRA", "#ifndef EXTRA"])
            lines += [condition, f'#include "{name}"', "#endif" if condition else ""]
        return "".join(f"{line}\n" for line in lines if line)

    def custom_command(self, header, command, depends, more=""):
        self.cmake.append(f"add_custom_command(OUTPUT {header} COMMAND {command} DEPENDS {depends} {more})")
        self.cmake.append(f"list(APPEND written {header})")


def script_generator(project):
    """It names one of its inputs only in a depfile, and a second generator may read its output."""
    project.files |= {
        "join.sh": JOIN,
        "data/joined.txt": "",
        "data/listed.txt": project.includes(project.headers, 1),
    }
    project.custom_command(
        "joined.h", "sh ${S}/join.sh ${S}", "join.sh data/joined.txt", "DEPFILE joined.dep"
    )
    project.make.append("joined.h: join.sh data/joined.txt data/listed.txt ; sh join.sh .")
    project.generated.append("joined.h")
    if project.chance.random() < 0.5:
        project.custom_command("second.h", "cat joined.h > second.h", "${B}/joined.h")
        project.make.append("second.h: joined.h\n\tcat $< > $@")
        project.generated.append("second.h")


def built_generator(project):
    """The build compiles it first, with a library of its own."""
    project.files |= {
        name: project.includes(project.headers, 2) for name in ("tool/main.c", "tool/support.c")
    }
    project.files["tool/main.c"] += MAIN
    project.cmake += ["add_library(support STATIC tool/support.c)", "add_executable(maker tool/main.c)"]
    project.cmake.append("target_link_libraries(maker support)")
    project.custom_command("made.h", "maker > made.h", "maker")
    project.make += ["TOOL := tool/main.c tool/support.c", "maker: $(TOOL:.c=.o) ; cc $^ -o $@"]
    project.make += ["tool/%.o: tool/%.c ; $(COMPILE)", "made.h: maker ; ./maker > $@"]
    project.generated.append("made.h")


def undeclared_output(project):
    """Its rule names only a stamp, or the header as a by-product."""
    project.files |= {"stamp.sh": STAMPED, "data/stamped.txt": ""}
    more = project.chance.choice(["", "BYPRODUCTS stamped.h"])
    project.cmake += [
        "add_custom_command(OUTPUT stamped.stamp COMMAND sh ${S}/stamp.sh ${S}"
        f" DEPENDS stamp.sh data/stamped.txt {more})",
        # Under Make, a by-product is charged to all the generators of its target.
        "add_custom_target(stamped ALL DEPENDS stamped.stamp)",
    ]
    project.generators.append("stamped")
    project.make += ["stamped.h: stamped.stamp ;", "stamped.stamp: stamp.sh data/stamped.txt ; sh stamp.sh ."]
    project.generated.append("stamped.h")


def copied_header(project):
    project.files["api/copied.h"] = project.includes(project.headers, 1)
    if project.chance.random() < 0.5:
        project.cmake.append("configure_file(api/copied.h copied.h COPYONLY)")
    else:
        command = "${CMAKE_COMMAND} -E copy_if_different ${S}/api/copied.h copied.h"
        project.custom_command("copied.h", command, "api/copied.h")
    project.make.append("%.h: api/%.h ; cp $< $@")
    project.generated.append("copied.h")


def template(project):
    """It holds a value that configuring reads from another file."""
    name = project.chance.choice(["config.h.in", "config.h.cmake", "settings.template"])
    project.files |= {name: "@VERSION@\n", "VERSION": "/* 1 */\n"}
    project.cmake += ["file(READ VERSION VERSION)", f"configure_file({name} config.h)"]
    project.cmake.append("set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS VERSION)")
    project.make.append(f"config.h: {name} VERSION ; grep -hv @ $^ > $@")
    project.generated.append("config.h")


def sub_build(project):
    """Another project compiles a unit of its own, and installs a header for this one."""
    project.files |= {"ext/ext.c": '#include "private.h"\n', "ext/private.h": "", "ext/installed.h": ""}
    rule = project.chance.choice(["FILES installed.h", "DIRECTORY ./"])
    project.scripts["ext/CMakeLists.txt"] = (
        "cmake_minimum_required(VERSION 3.20)\nproject(ext C)\nadd_library(ext OBJECT ext.c)\n"
        f"install({rule} DESTINATION include)\n"
    )
    project.scripts["ext/Makefile"] = "ext.o: ext.c ; cc -MMD -c $< -o $@\n-include ext.d\n"
    project.cmake += [
        "include(ExternalProject)",
        "ExternalProject_Add(ext SOURCE_DIR ${S}/ext BUILD_ALWAYS ON CMAKE_ARGS ${QUICKLY}"
        " -DCMAKE_INSTALL_PREFIX=${B}/stage)",
        "include_directories(${B}/stage/include)",
    ]
    project.make += [
        "all: sub",
        ".PHONY: sub",
        "sub: ; $(MAKE) -C ext",
        "installed.h: ext/installed.h ; cp $< $@",
    ]
    project.generated.append("installed.h")
    project.generators.append("ext")


def custom_compilation(project):
    project.files["boot.c"] = project.includes(project.headers, 2)
    command = "cc -I${S}/include -MD -MF boot.d -c ${S}/boot.c -o boot.o"
    project.custom_command("boot.o", command, "boot.c", "DEPFILE boot.d")
    project.make += ["all: boot.rel", "boot.rel: boot.c ; $(COMPILE)"]


FEATURES = (
    *(script_generator, built_generator, undeclared_output, copied_header),
    *(template, sub_build, custom_compilation),
)


def random_project(seed):
    chance = random.Random(seed)
    project = Project(chance=chance)
    for number in range(chance.randint(2, 3)):
        project.files[f"include/h{number}.h"] = f"#pragma once\nint f{number}(void);\n" + project.includes(
            project.headers, 2
        )
        project.headers.append(f"h{number}.h")
    for feature in chance.sample(FEATURES, chance.randint(2, 3)):
        project.features.append(feature.__name__)
        feature(project)
    sources = [f"src/s{number}.c" for number in range(3)]
    for source in sources:
        project.files[source] = project.includes(project.headers, 1) + project.includes(project.generated, 3)
    project.cmake.append("add_custom_target(written ALL DEPENDS ${written})")
    project.make.append(f"GENERATED = {' '.join(project.generated)}")
    for name in ("one", "two"):
        _add_target(project, name, chance.sample(sources, 2))
    project.scripts["CMakeLists.txt"] = "\n".join(
        [
            "cmake_minimum_required(VERSION 3.20)\nproject(p C)",
            "set(S ${CMAKE_SOURCE_DIR})\nset(B ${CMAKE_BINARY_DIR})\ninclude_directories(include ${B})",
            *project.cmake,
            "",
        ]
    )
    start = ["all:", "COMPILE = mkdir -p $(@D) && cc -I. -Iinclude $(FLAGS) -MMD -c $< -o $@"]
    project.scripts["Makefile"] = "\n".join(
        [*start, *project.make, "-include *.d tool/*.d one/*.d two/*.d", ""]
    )
    return project


def _add_target(project, name, sources):
    """A source may be in both targets, with other macros in each."""
    chance = project.chance
    flags = chance.choice(["", "-DEXTRA"])
    lists = [f"add_library({name} OBJECT {' '.join('${S}/' + each for each in sources)})"]
    lists.append(f"target_compile_options({name} PRIVATE {flags})")
    lists.append(f"add_dependencies({name} written {' '.join(project.generators)})")
    objects = " ".join(f"{name}/{each[4:-2]}.o" for each in sources)
    needs = ""
    if chance.random() < 0.4:
        project.features.append("precompiled_header")
        project.files[f"{name}/pch.h"] = "int precompiled(void);\n" + project.includes(
            project.headers + project.generated, 2
        )
        lists.append(f"target_precompile_headers({name} PRIVATE ${{S}}/{name}/pch.h)")
        command = f"cc -I. -Iinclude {flags} -MMD -x c-header $< -o $@"
        project.make.append(f"{name}/pch.h.gch: {name}/pch.h | $(GENERATED) ; {command}")
        needs, flags = f"{name}/pch.h.gch", f"{flags} -include {name}/pch.h"
    project.make += [f"all: {objects}", f"{objects}: private FLAGS = {flags}"]
    project.make.append(f"{objects}: {name}/%.o: src/%.c {needs} | $(GENERATED) ; $(COMPILE)")
    if chance.random() < 0.5:
        project.scripts[f"{name}/CMakeLists.txt"] = "\n".join([*lists, ""])
        lists = [f"add_subdirectory({name})"]
    project.cmake += lists
