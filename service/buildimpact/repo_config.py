"""A repository's `.buildimpact.toml`: its budgets, which of its paths count, and what they affect."""

import tomllib
from typing import Annotated, Literal

import msgspec

from buildimpact.errors import InputError, LimitError

FILE_NAME = ".buildimpact.toml"
_MOST_CHARACTERS = 1 << 20

Count = Annotated[int, msgspec.Meta(ge=0)]
Amount = Annotated[float, msgspec.Meta(ge=0)]
# With "any", a scan follows the branches of every platform.
Platform = Literal["linux", "android", "macos", "freebsd", "windows", "any"]


class _Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A misspelt key is refused, because it would silently switch a budget off."""


class ReachBudget(_Table, frozen=True):
    """Headers that match `path` may not grow past this many units, or this share of all units."""

    path: str
    max_units: Count | None = None
    max_share: Annotated[float, msgspec.Meta(ge=0, le=1)] | None = None

    def __post_init__(self) -> None:
        if self.max_units is None and self.max_share is None:
            raise ValueError("a reach budget needs max_units or max_share")


class ForbiddenInclude(_Table, frozen=True, rename={"includer": "from", "included": "to"}):
    includer: str
    included: str
    reason: str | None = None

    def __post_init__(self) -> None:
        banned = self.included.strip()
        if banned.startswith('"') or (banned.startswith("<") and ">" not in banned):
            raise ValueError(
                "`to` is a glob of the project's paths without quotes, or a name such as <regex>"
            )


class Budget(_Table, frozen=True):
    max_pairs_added: Count | None = None
    max_seconds_added: Amount | None = None
    max_new_cycles: Count | None = None
    max_rebuild_units: Count | None = None
    max_rebuild_seconds: Amount | None = None
    reach: tuple[ReachBudget, ...] = ()
    forbid: tuple[ForbiddenInclude, ...] = ()
    informational: bool = False
    require_verdict: bool = False


class PathRules(_Table, frozen=True):
    """`exclude` and `third_party` hold globs; `include_dirs` and `platform` guide a scan."""

    exclude: tuple[str, ...] = ()
    third_party: tuple[str, ...] = ()
    include_dirs: tuple[str, ...] = ()
    platform: Platform = "linux"


class DataRule(_Table, frozen=True):
    """Only the tests whose names fit a glob in `tests` read the files that fit one in `paths`."""

    paths: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)]
    tests: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)]


class AffectedRules(_Table, frozen=True):
    """What the build cannot tell of a changed file. `ignore` and `everything` hold globs of paths."""

    ignore: tuple[str, ...] = ()
    everything: tuple[str, ...] = ()
    data: tuple[DataRule, ...] = ()


class RepoConfig(_Table, frozen=True):
    budget: Budget | None = None
    paths: PathRules = PathRules()
    affected: AffectedRules = AffectedRules()


def parse_config(text: str | None, name: str = FILE_NAME) -> RepoConfig:
    """Parse the file's text; None stands for a repository without one."""
    if len(text or "") > _MOST_CHARACTERS:
        raise LimitError(
            f"{name}: more than {_MOST_CHARACTERS:,} characters", hint="Use globs in place of lists."
        )
    if "\0" in (text or ""):
        raise InputError(f"{name}: not UTF-8 text; it may be UTF-16", hint="Save it as UTF-8.")
    try:
        return msgspec.convert(tomllib.loads(text or ""), RepoConfig)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{name}: {error}",
            hint=f"[budget] takes {', '.join(Budget.__struct_fields__)}. "
            f"[paths] takes {', '.join(PathRules.__struct_fields__)}. "
            f"[affected] takes {', '.join(AffectedRules.__struct_fields__)}.",
        ) from error
