"""What the templates may call: the command line's own sentences and number formats, and link builders."""

import shlex
from collections.abc import Callable, Iterable
from typing import Any

from flask import g, request, url_for
from jinja2 import Environment
from werkzeug.local import LocalProxy

from buildimpact.analysis.cost.unit_seconds import DEFAULT_JOBS
from buildimpact.analysis.cuts.unread_headers import HEADER_INACTIVE, HEADER_UNREAD
from buildimpact.model.paths import base_name
from buildimpact.render import cuts, hotspots, numbers, precompile, report, system_headers
from buildimpact.schemas.explanation import MAX_REQUEST_WINDOW, Cut
from buildimpact.schemas.history import Hotspot
from buildimpact.schemas.report import Include
from buildimpact.web.access import CSRF_FIELD, csrf_token
from buildimpact.web.context import current_settings
from buildimpact.web.dashboard.folders import trail
from buildimpact.web.dashboard.pages.session import this_address
from buildimpact.web.dashboard.scope import Scope, arguments_without, here

# Lists that are not tables have no pages, so they stop here.
_MOST_LISTED = 50


def install(environment: Environment) -> None:
    environment.trim_blocks = environment.lstrip_blocks = True
    environment.filters.update(
        thousands=numbers.count,
        counted=numbers.counted,
        portion=_portion,
        rebuilds=_rebuilds,
        signed=numbers.signed,
        signed_pairs=numbers.signed_pairs,
        percent=numbers.percent,
        duration=lambda value: _unbroken(numbers.duration(value)),
        unbroken=_unbroken,
        size=lambda value: _unbroken(numbers.size(value)),
        signed_size=lambda value: _with_sign(value, numbers.size),
        signed_duration=lambda value: _with_sign(value, numbers.duration),
        location=numbers.location,
        base_name=base_name,
        shell_word=shlex.quote,
    )
    environment.globals.update(
        bases=report.BASES,
        headline=report.headline,
        context=report.context,
        critical_path_title=report.critical_path_title,
        verdict_sentence=report.verdict_sentence,
        hotspots_headline=hotspots.headline,
        system_headline=system_headers.headline,
        precompile_headline=precompile.headline,
        cut_note=cuts.cut_note,
        hotspot_caption=_hotspot_caption,
        this_address=this_address,
        upload_limit=lambda: current_settings().limits.upload_bytes,
        unsized_codes=(HEADER_UNREAD, HEADER_INACTIVE),
        # The warnings that qualify an effect's figures, and so stand beside them.
        beside_figures=(HEADER_UNREAD, HEADER_INACTIVE, "units_change"),
        header_unread=HEADER_UNREAD,
        most_window=MAX_REQUEST_WINDOW,
        jobs=DEFAULT_JOBS,
        most_listed=_MOST_LISTED,
        scope=LocalProxy(lambda: g.get("scope")),
        csrf_field=CSRF_FIELD,
        csrf_token=csrf_token,
        here=here,
        arguments_without=arguments_without,
        trail=trail,
        folder_url=_folder_url,
        picker_arguments=_picker_arguments,
        upload_url=_upload_url,
        sign_in_url=_sign_in_url,
        typed_includes=_typed_includes,
    )


def _portion(value: float) -> str | None:
    """A count that was split among several files, and so may be a fraction."""
    if value >= 10 or value == int(value):
        return numbers.count(value)
    return f"{value:.1f}" if value >= 0.1 else "<0.1"


def _rebuilds(value: float) -> str:
    return f"{_portion(value)} rebuild{'' if value == 1 else 's'}"


def _unbroken(text: str | None) -> str | None:
    """No line ends between a number and its measure."""
    return text and text.replace(" ", "\N{NO-BREAK SPACE}")


def _with_sign(value: float, written: Callable[[float], str | None]) -> str:
    return f"{'+' if value > 0 else ''}{written(value)}" if value else "0"


def _hotspot_caption(header: Hotspot) -> str:
    time = "" if header.compile_seconds is None else f", {numbers.duration(header.compile_seconds)}"
    reach = (
        f"It reaches {numbers.counted(header.units, 'unit')}." if header.units else "No unit reads it now."
    )
    edits = numbers.counted(header.edits, "edit")
    return f"{header.path}\n{edits} caused {_rebuilds(header.rebuilds)}{time}.\n{reach}"


def _picker_arguments(*picked: str) -> list[tuple[str, str]]:
    """What outlives a change of branch or variant. The other may lack a page, a measure or a unit."""
    particular = [name for name in request.args if name.endswith("-page")]
    return arguments_without("variant", "unit", "cuts-sort", *picked, *particular)


def _folder_url(folder: str, anchor: str) -> str:
    """This page within another folder, with its tables back on their first pages."""
    paged = [name for name in request.args if name.endswith("-page")]
    return here({**dict.fromkeys(paged), "folder": folder}, anchor)


def _sign_in_url() -> str:
    return url_for("dashboard.sign_in", next=this_address())


def _upload_url(scope: Scope | None) -> str:
    """New maps may follow a project's last ones. They get a variant of their own beside its other inputs."""
    if not (scope and scope.tip):
        return url_for("dashboard.upload")
    last = scope.tip.commit
    following = {"variant": scope.variant, "follows": last.id, "branch": last.branch}
    filled: dict[str, Any] = following if scope.tip.basis == "doxygen" else {"variant": "doxygen"}
    return url_for("dashboard.upload", project=scope.project.name, **filled)


def _typed_includes(includes: Iterable[Include | Cut]) -> list[str]:
    """As the what-if form takes them."""
    return [f"{each.includer} -> {each.included}" for each in includes]
