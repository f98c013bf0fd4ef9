"""Why units read a header, which includes to cut, what edits to them would do, and what to precompile."""

from typing import Annotated

from flask import Blueprint, Response
from msgspec import Meta, Struct

from buildimpact.errors import InputError
from buildimpact.render.explanation import render_header
from buildimpact.schemas.explanation import (
    MAX_REQUEST_EDITS,
    CutReport,
    Effect,
    FilesToCheck,
    HeaderReport,
    SystemHeaderReport,
)
from buildimpact.schemas.precompile import PrecompileReport
from buildimpact.schemas.report import INCLUDE_NAMES
from buildimpact.web.api.answers import rendered
from buildimpact.web.api.named_commit import recall
from buildimpact.web.api.operations import COMMIT, operation
from buildimpact.web.api.queries import (
    CutsQuery,
    HeaderQuery,
    IncludeQuery,
    PrecompileQuery,
    TableQuery,
    Text,
    WhatIfQuery,
)
from buildimpact.web.api.routes import jobs
from buildimpact.workflows.cuts import best_cuts
from buildimpact.workflows.files_to_check import files_to_check
from buildimpact.workflows.precompile import what_to_precompile
from buildimpact.workflows.stored.subject import StoredSubject
from buildimpact.workflows.system_headers import costliest_system_headers
from buildimpact.workflows.what_if import joint_effect
from buildimpact.workflows.why import explain

routes = Blueprint("questions", __name__)


class IncludeEdit(Struct, frozen=True, rename=INCLUDE_NAMES):
    """Paths, or unique endings of them. Other fields are ignored, so a cut can be sent as it came."""

    includer: Text
    included: Text


class Scenario(Struct, frozen=True, forbid_unknown_fields=True):
    remove: Annotated[tuple[IncludeEdit, ...], Meta(max_length=MAX_REQUEST_EDITS)] = ()
    add: Annotated[tuple[IncludeEdit, ...], Meta(max_length=MAX_REQUEST_EDITS)] = ()
    changed: Annotated[tuple[Text, ...], Meta(max_length=MAX_REQUEST_EDITS)] = ()


@operation(routes, "GET", f"{COMMIT}/headers/<file:path>", "read", {200: HeaderReport})
def explain_header(project: str, commit: str, path: str, query: HeaderQuery) -> Response:
    """One header: its two costs, its units, its includers, and the shortest chain to it.

    `path` may be any unique ending of the header's path. `q` filters the includers and the units, and `sort`
    orders the includers.
    """

    def answer(subject: StoredSubject) -> str:
        report = explain(subject, path, query.page, unit=query.unit, jobs=query.jobs)
        return render_header(report, query.format)

    return rendered(recall(project, commit, query, answer, path), query.format)


@operation(routes, "GET", f"{COMMIT}/cuts", "read", {200: CutReport, 202: jobs.Pending})
def list_cuts(project: str, commit: str, query: CutsQuery) -> Response:
    """Includes, by what would vanish without each.

    `sort` is seconds_saved, seconds_spared, rebuilds_spared, parsed_bytes_saved, bytes_saved or pairs_saved,
    and always puts the largest first.
    """
    return jobs.answer(
        project,
        commit,
        query,
        best_cuts,
        query.page,
        third_party=query.third_party,
        plan=query.plan,
        window=query.window,
    )


@operation(routes, "GET", f"{COMMIT}/files-to-check", "read", {200: FilesToCheck, 202: jobs.Pending})
def list_files_to_check(project: str, commit: str, query: IncludeQuery) -> Response:
    """Every file that gets a header only through one include, and so may need its own once that is cut."""
    return jobs.answer(project, commit, query, files_to_check, query.include, query.page)


@operation(routes, "GET", f"{COMMIT}/system-headers", "read", {200: SystemHeaderReport, 202: jobs.Pending})
def list_system_headers(project: str, commit: str, query: TableQuery) -> Response:
    """The system headers that the project names, by what each adds to a clean build."""
    return jobs.answer(project, commit, query, costliest_system_headers, query.page)


@operation(routes, "POST", f"{COMMIT}/what-if", "read", {200: Effect, 202: jobs.Pending})
def try_includes(project: str, commit: str, query: WhatIfQuery, body: Scenario) -> Response:
    """The joint effect of removing and adding includes. Changes nothing that is stored."""
    if not (body.remove or body.add):
        raise InputError(
            "no include is named", hint='Send {"remove": [{"from": "a.h", "to": "b.h"}]}, or "add".'
        )
    remove, add = ([(each.includer, each.included) for each in edits] for edits in (body.remove, body.add))
    return jobs.answer(
        project,
        commit,
        query,
        joint_effect,
        remove,
        add,
        changed=body.changed,
        window=query.window,
        limit=query.limit,
    )


@operation(routes, "GET", f"{COMMIT}/precompile", "read", {200: PrecompileReport, 202: jobs.Pending})
def advise_precompiling(project: str, commit: str, query: PrecompileQuery) -> Response:
    """For each target and language, the headers worth precompiling and the net seconds saved.

    The commit must have been pushed from the machine that built it, which knows the system headers.
    """
    return jobs.answer(project, commit, query, what_to_precompile, window=query.window, limit=query.limit)
