"""What a page is about, read from its URL, and the links that stay within it."""

from collections.abc import Callable, Hashable
from contextlib import nullcontext
from dataclasses import dataclass
from functools import wraps
from typing import Any, Literal, TypeVar
from urllib.parse import urlencode

from flask import g, redirect, request, url_for
from flask.typing import ResponseReturnValue

from buildimpact.analysis.rebuild.hotspots import DEFAULT_WINDOW
from buildimpact.errors import InputError
from buildimpact.jobs.background import waiting_at_most
from buildimpact.lazy import cached_property
from buildimpact.model.history.commit import Stored
from buildimpact.model.history.names import checked_name
from buildimpact.render.numbers import counted
from buildimpact.schemas.explanation import MAX_REQUEST_WINDOW
from buildimpact.schemas.history import HotspotReport, Project
from buildimpact.web.access import require_read
from buildimpact.web.context import current_catalog
from buildimpact.web.dashboard.forge import Forge, forge_of
from buildimpact.workflows.stored import history
from buildimpact.workflows.stored.catalog import Catalog
from buildimpact.workflows.stored.subject import StoredSubject

Value = TypeVar("Value")

# A page about a branch ignores a commit in its URL. One about a commit sends a browser to an address that
# names it, so that a copied link keeps its figures. Any other takes the URL's commit, or else the newest.
About = Literal["branch", "commit", "either"]

WINDOWS = (50, 200, DEFAULT_WINDOW, 2000, 10_000)
_MOST_BRANCHES = 200
_PAGE_SECONDS = 3


class NothingRecorded(Exception):
    """The variant or branch has no commit to show."""


def argument(name: str) -> str | None:
    """A form sends its empty fields too."""
    return request.args.get(name, "").strip() or None


def number(name: str, default: int, most: int) -> int:
    if (text := argument(name)) is None:
        return default
    if not (text.isdecimal() and len(text) < 12 and 1 <= int(text) <= most):
        raise InputError(f"{name} cannot be {text[:40]!r}", hint=f"Give a whole number from 1 to {most:,}.")
    return int(text)


def arguments_without(*names: str) -> list[tuple[str, str]]:
    return [(name, value) for name, value in request.args.items(multi=True) if value and name not in names]


def here(changes: dict[str, object], anchor: str = "") -> str:
    """This page with some arguments changed. None removes one."""
    kept = arguments_without(*changes) + [(name, str(value)) for name, value in changes.items() if value]
    return f"?{urlencode(kept, safe='/')}{'#' if anchor else ''}{anchor}"


@dataclass(frozen=True)
class Scope:
    catalog: Catalog
    project: Project
    variant: str
    # The variant's revision when the request began. It is in every cache key, so a later write expires them.
    seen: str | None
    window: int
    # The commit that the URL names, as typed. Without one, a page shows the branch's newest.
    pinned: str | None

    @cached_property
    def branch(self) -> str | None:
        return argument("branch") or self._branches[0]

    @cached_property
    def _branches(self) -> tuple[str | None, list[str]]:
        """The default branch, and all of them with the fullest first."""
        known = history.branches(self.catalog, self.project.name, self.variant)
        return known.trunk, known.names()

    @property
    def has_many_branches(self) -> bool:
        """Whether `branch_choices` leaves some out, so that a name must be typed."""
        return len(self._branches[1]) > _MOST_BRANCHES

    def branch_choices(self, any_branch: bool) -> list[tuple[str, str]]:
        """The first choice names no branch, so that it follows the default of another variant."""
        default, fullest = self._branches
        unnamed = None if any_branch else default
        names = dict.fromkeys((default, *fullest[:_MOST_BRANCHES], self.branch))
        return [("", unnamed or "All"), *((name, name) for name in names if name and name != unnamed)]

    @property
    def variant_choices(self) -> list[tuple[str, str]]:
        names = {self.variant, *(each.name for each in self.project.variants)}
        return [(name, name) for name in sorted(names)]

    @property
    def window_choices(self) -> list[tuple[int, str]]:
        return [(size, counted(size, "commit")) for size in sorted({self.window, *WINDOWS})]

    @cached_property
    def stored(self) -> Stored:
        if self.pinned:
            return self.catalog.store.find(self.project.name, self.variant, self.pinned.lower())
        if self.tip is None:
            raise NothingRecorded
        return self.tip

    @cached_property
    def tip(self) -> Stored | None:
        name, branch = self.project.name, self.branch
        return self.remember(
            ("tip", branch), lambda: history.branch_tip(self.catalog, name, self.variant, branch)
        )

    @property
    def is_newest(self) -> bool:
        return not self.pinned or (self.tip is not None and self.tip.commit.id == self.stored.commit.id)

    @cached_property
    def system_names(self) -> frozenset[str]:
        return frozenset(self.subject.snapshot.system_names.values())

    @cached_property
    def subject(self) -> StoredSubject:
        return StoredSubject(self.catalog, self.project.name, self.variant, self.stored.commit.id)

    @cached_property
    def hotspots(self) -> HotspotReport:
        up_to = None if self.is_newest else self.stored
        return history.hotspots(
            self.catalog, self.project.name, self.variant, argument("branch"), self.window, up_to
        )

    @cached_property
    def forge(self) -> Forge | None:
        return forge_of(self.project.repository_url)

    def remember(self, question: Hashable, compute: Callable[[], Value]) -> Value:
        return self.catalog.remember(self.project.name, self.variant, (self.seen, question), compute)

    def answer(self, question: Hashable, compute: Callable[[], Value]) -> Value:
        """As `remember`, for a question about the page's commit."""
        return self.remember((self.stored.commit.id, question), compute)

    def url(self, page: str, **values: Any) -> str:
        """Another page of this project, with the same variant, branch and window."""
        return url_for(f"dashboard.{page}", project=self.project.name, **(self.carried | values))

    def at(self, page: str, **values: Any) -> str:
        """As `url`, and at this page's commit."""
        return self.url(page, commit=self.stored.commit.id, **values)

    def commit_url(self, commit: str) -> str:
        # Built without url_for, which is too slow for the hundreds of links in a chart.
        return f"{self._commits[0]}/{commit[:16]}?{self._commits[2]}"

    def source_url(self, path: str, line: int | None = None) -> str | None:
        return self.forge.file(self.subject.snapshot, self.stored.commit, path, line) if self.forge else None

    @cached_property
    def _commits(self) -> tuple[str, str, str]:
        return self.url("commits").partition("?")

    @cached_property
    def carried(self) -> dict[str, Any]:
        """The arguments that go from page to page."""
        named = {name: argument(name) for name in ("branch", "window")}
        return {"variant": self.variant} | {name: value for name, value in named.items() if value}


def in_scope(
    view: Callable[[Scope], ResponseReturnValue], about: About
) -> Callable[..., ResponseReturnValue]:
    """Make a route of a view that takes the URL's scope."""

    @wraps(view)
    def route(project: str, commit: str | None = None) -> ResponseReturnValue:
        catalog, found = current_catalog(), require_read(project)
        variant = checked_name(argument("variant") or history.variant_with_data(found), "variant")
        window = number("window", DEFAULT_WINDOW, MAX_REQUEST_WINDOW)
        pinned = None if about == "branch" else commit or argument("commit")
        # Only a browser that asks for a page can be told to come back. Any other client waits.
        is_browser = "text/html" in request.headers.get("Accept", "") and not argument("csv")

        def attempt() -> ResponseReturnValue:
            seen = catalog.store.revision(project, variant)
            g.scope = scope = Scope(catalog, found, variant, seen, window, pinned)
            if is_browser and about == "commit" and not pinned:
                return redirect(here({"variant": variant, "commit": scope.stored.commit.id}))
            return view(scope)

        with waiting_at_most(_PAGE_SECONDS) if is_browser else nullcontext():
            return catalog.despite_deletions(project, variant, attempt)

    return route
