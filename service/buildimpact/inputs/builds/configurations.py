"""Choose one of the configurations that a build folder holds. Adding them up would count units twice."""

from collections.abc import Mapping

from buildimpact.errors import InputError
from buildimpact.inputs.builds.build_graph import Build


def choose_configuration(build: Build, sizes: Mapping[str, int], default: str | None = None) -> str:
    """The one that --configuration names, else `default`, else the one with the most units.

    `Debug` names `Debug|x64` too, if no other platform was built.
    """
    if not (wanted := build.options.configuration):
        chosen = default or min(sizes, key=lambda name: (-sizes[name], name))
        advice = f"{chosen} was counted. Pass --configuration NAME for another, or supply only its files."
        build.warnings.add("several_configurations", *(name for name in sizes if name != chosen))
        build.warnings.advise(several_configurations=advice)
        return chosen
    fitting = [name for name in sizes if f"{name}|".lower().startswith(f"{wanted}|".lower())]
    if len(fitting) != 1:
        raise InputError(
            f"{'several configurations are' if fitting else 'no configuration is'} called {wanted}",
            hint=f"Pass --configuration with one of: {', '.join(sorted(sizes))}.",
        )
    return fitting[0]
