"""The formats in which compilers and build tools record what each unit read."""

from buildimpact.inputs.builds.formats import depfiles, json_records, ninja_deps

# A folder is read in the first format that yields a record. Importing a format must not load numpy.
FORMATS = (
    ninja_deps.BINARY,
    ninja_deps.TEXT,
    json_records.CLANG_SCAN,
    depfiles.RULES,
    json_records.MSVC,
    depfiles.KBUILD,
    depfiles.DEPFILES,
    depfiles.CMAKE_LISTS,
)
