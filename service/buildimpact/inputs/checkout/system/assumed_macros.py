"""The macros with which to read a header where a good guess will do, as it does for a cost."""

from buildimpact.inputs.scan.conditions.expressions import Macro
from buildimpact.inputs.scan.conditions.predefined import Predefined, this_platform, unit_macros
from buildimpact.toolchain.command_line import Flags

_DEFAULTS = {"__STDC_HOSTED__": Macro("1"), "__STDC__": Macro("1"), "__GNUC__": Macro("12")}
# What gcc 11 to 15 and clang 16 and later assume for C++ where the command line says nothing.
_CPP_DEFAULTS = {"__cplusplus": Macro("201703"), "_GNU_SOURCE": Macro("1")}
# The tests behind which the standard library keeps much of what C++20 added.
_SINCE_CPP_20 = (
    "__cpp_concepts",
    "__cpp_lib_concepts",
    "__cpp_impl_three_way_comparison",
    "__cpp_lib_three_way_comparison",
    "__cpp_lib_atomic_wait",
    "__cpp_char8_t",
)


def assumed_macros(flags: Flags | None, source: str) -> Predefined:
    """Those of the unit's command line, and the usual value of each that it leaves to the compiler."""
    macros = dict(unit_macros(flags, source, this_platform()) or {})
    for name, usual in (_DEFAULTS if source.endswith(".c") else _DEFAULTS | _CPP_DEFAULTS).items():
        if name not in macros or ((given := macros[name]) and not given.body.isdigit()):
            macros[name] = usual
    if (version := macros.get("__cplusplus")) and int(version.body) < 202002:
        return dict.fromkeys(_SINCE_CPP_20) | macros
    return macros
