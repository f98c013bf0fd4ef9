"""The formats in which compilers and build tools record what each unit read."""

from buildimpact.inputs.builds.formats import (
    bazel,
    depfiles,
    json_records,
    kbuild,
    msbuild,
    ninja_deps,
    qmake,
)

# A folder is read in the first format that yields a record. Importing a format must not load numpy.
FORMATS = (
    ninja_deps.BINARY,
    ninja_deps.TEXT,
    json_records.CLANG_SCAN,
    depfiles.RULES,
    bazel.BAZEL,
    msbuild.MSBUILD,
    json_records.MSVC,
    kbuild.KBUILD,
    depfiles.DEPFILES,
    depfiles.CMAKE_LISTS,
    qmake.QMAKE,
)
