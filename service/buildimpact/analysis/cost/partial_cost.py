"""What to tell a user whose input leaves out the cost of system headers."""

from buildimpact.model.snapshot import Snapshot
from buildimpact.schemas.report import Notice


def partial_cost_advice(snapshot: Snapshot) -> str:
    """Why system headers are missing, and how to get them."""
    if snapshot.basis != "compiler":
        lacking = "Doxygen leaves" if snapshot.basis == "doxygen" else "A scan leaves"
        return f"{lacking} system headers out. Give a built folder, or a configured one with --preprocess."
    if snapshot.system_cost == "unread":
        return (
            "The records name system headers, but those were not at hand. Run buildimpact, or its push "
            "command, in the checkout on the machine or in the container that built."
        )
    return (
        "The records leave system headers out, as -MMD does, Ninja does for MSVC, and earlier releases of "
        "buildimpact did. Compile with -MD in place of -MMD, or add --preprocess, and read the build again."
    )


def partial_cost(snapshot: Snapshot, subject: str = "The costs of includes") -> list[Notice]:
    """The warning that goes with any price of an include, unless that price is whole."""
    if snapshot.system_cost == "known":
        return []
    message = (
        f"{subject} are partial: they count the project's files, but no system header such as "
        f"<regex>. {partial_cost_advice(snapshot)}"
    )
    return [Notice("system_cost_partial", message)]
