"""One variant of one project on a buildimpact service."""

import time
from collections.abc import Mapping
from functools import partial
from typing import TypeVar
from urllib.parse import quote, urlencode

import msgspec
from urllib3 import BaseHTTPResponse, encode_multipart_formdata

from buildimpact.ci.environment.ci_services import QUEUE_BRANCH
from buildimpact.ci.http import TRANSIENT, Endpoint, retry_after
from buildimpact.ci.service import older_release
from buildimpact.ci.service.upload_parts import upload_parts
from buildimpact.errors import BuildImpactError, ConflictError, InputError, NotFoundError, UnavailableError
from buildimpact.model.codec.whole_snapshot import encode_snapshot
from buildimpact.model.history.commit import Commit
from buildimpact.model.history.names import checked_name
from buildimpact.model.snapshot import Snapshot
from buildimpact.schemas.history import Branch, Project
from buildimpact.schemas.report import Report

Answer = TypeVar("Answer")

DEFAULT_TIMEOUT_SECONDS = 300
_LONGEST_PAUSE_SECONDS = 60
_SHORTEST_POLL_SECONDS = 0.1
_PAGE = 500


class RefusedError(BuildImpactError):
    """The service wants a token, or another one."""


class _Problem(msgspec.Struct):
    title: str | None = None
    detail: str | None = None
    hint: str | None = None


class _Row(msgspec.Struct):
    commit: str
    branch: str | None = None
    pull_request: str | None = None
    override: str | None = None
    scan_method: str | None = None


class _Rows(msgspec.Struct):
    total_commits: int
    commits: list[_Row]


class Service:
    """`timeout_seconds` covers each call as a whole, with its retries and its wait for a worker."""

    def __init__(
        self,
        url: str,
        project: str,
        variant: str,
        token: str | None,
        timeout_seconds: float = DEFAULT_TIMEOUT_SECONDS,
    ) -> None:
        self._endpoint = Endpoint("the service", url, token, "Authorization", _pause)
        self._project = checked_name(project, "project")
        self._project_url = f"{self._endpoint.url}/api/v1/projects/{self._project}"
        self._variant = checked_name(variant, "variant")
        self._timeout_seconds = timeout_seconds
        self._shared_deadline: float | None = None
        # Known once it has refused something that its release does not understand.
        self.is_older = False
        self.uploaded_bytes = 0

    def start_exchange(self) -> None:
        """From the first time that this is called, all calls share one timeout."""
        self._shared_deadline = self._deadline()

    def seconds_left(self) -> float:
        return self._deadline() - time.monotonic()

    def link(self, commit: str) -> str:
        query = urlencode({"variant": self._variant})
        return f"{self._endpoint.url}/projects/{self._project}/commits/{commit}?{query}"

    def upload_snapshot(
        self,
        commit: Commit,
        snapshot: Snapshot,
        query: Mapping[str, object],
        *,
        default_branch: str | None = None,
        in_background: bool = True,
    ) -> Report:
        """As `upload`. A service that refuses what its release does not know is sent what it does know."""
        send = partial(self.upload, query=query, in_background=in_background)
        if not self.is_older:
            try:
                return send(commit, encode_snapshot(snapshot), default_branch=default_branch)
            except InputError as error:
                if not older_release.is_its_refusal(error.message):
                    raise
            self.is_older = True
        report = send(*older_release.in_its_terms(commit, snapshot))
        return msgspec.structs.replace(report, warnings=(older_release.NOTICE, *report.warnings))

    def upload(
        self,
        commit: Commit,
        content: bytes,
        query: Mapping[str, object],
        *,
        default_branch: str | None = None,
        in_background: bool = True,
    ) -> Report:
        """Send an encoded snapshot or an input file. Repeating it is harmless, so it is retried."""
        deadline, self.uploaded_bytes = self._deadline(), len(content)
        url = self._url(f"commits/{commit.id}/snapshot", query)
        body, content_type = encode_multipart_formdata(upload_parts(commit, content, default_branch))
        headers = {"Content-Type": content_type} | ({"Prefer": "respond-async"} if in_background else {})
        response = self._endpoint.request("PUT", url, deadline, body, headers)
        while response.status == 202:
            url = self._endpoint.follow(url, response.headers.get("Location", ""))
            pause = min(max(retry_after(response) or 0, _SHORTEST_POLL_SECONDS), _LONGEST_PAUSE_SECONDS)
            if time.monotonic() + pause >= deadline:
                raise UnavailableError(
                    f"the service queued the upload, but had no report within {self._timeout_seconds:g} s",
                    hint="Check that its worker runs, or raise --timeout.",
                )
            time.sleep(pause)
            response = self._endpoint.request("GET", url, deadline)
        return self._decoded(response, Report)

    def report(self, commit: str, query: Mapping[str, object]) -> Report:
        return self._get(f"commits/{commit}/report", query, Report)

    def recorded(self) -> dict[str, str | None]:
        """Each commit's id, with its method if it is a scan."""
        methods: dict[str, str | None] = {}
        offset = 0
        while (page := self._rows({"limit": _PAGE, "offset": offset})).commits:
            methods.update((row.commit, row.scan_method) for row in page.commits)
            offset += len(page.commits)
            if offset >= page.total_commits:
                break
        return methods

    def recorded_branch(self, commit: str) -> str | None:
        rows = self._rows({"q": commit}).commits
        return next((row.branch for row in rows if row.commit == commit), None)

    def recorded_override(self, pull_request: str) -> str | None:
        """The override of a pull request as it was last built, before it entered a merge queue."""
        # `#7` would also find each subject that mentions #7 or #70.
        rows = self._rows({"q": f"!{pull_request}"}).commits
        own = (row for row in rows if row.pull_request == pull_request)
        return next((row.override for row in own if not QUEUE_BRANCH.fullmatch(row.branch or "")), None)

    def trunk(self) -> str | None:
        """The default branch that the project or its CI names."""
        try:
            return self._decoded(
                self._endpoint.request("GET", self._project_url, self._deadline()), Project
            ).trunk
        except NotFoundError:
            return None

    def head(self, branch: str) -> str | None:
        try:
            return self._get(f"branches/{quote(branch)}", {}, Branch).head
        except NotFoundError:
            return None

    def move_head(self, branch: str, commit: str) -> None:
        """An older service keeps no heads, and is left as it is."""
        url, body = self._url(f"branches/{quote(branch)}", {}), msgspec.json.encode({"head": commit})
        response = self._endpoint.request(
            "PUT", url, self._deadline(), body, {"Content-Type": "application/json"}
        )
        if response.status != 404:
            self._decoded(response, Branch)

    def is_scan_without_changes(self, commit: str) -> bool:
        report = self.report(commit, {"limit": 1})
        return report.basis == "scan" and report.changed is None

    def _rows(self, query: Mapping[str, object]) -> _Rows:
        try:
            return self._get("commits", query, _Rows)
        except NotFoundError:
            # The first upload creates the project.
            return _Rows(0, [])

    def _get(self, path: str, query: Mapping[str, object], kind: type[Answer]) -> Answer:
        return self._decoded(self._endpoint.request("GET", self._url(path, query), self._deadline()), kind)

    def _deadline(self) -> float:
        return self._shared_deadline or time.monotonic() + self._timeout_seconds

    def _url(self, path: str, query: Mapping[str, object]) -> str:
        parameters = urlencode({"variant": self._variant, **query})
        return f"{self._project_url}/{path}?{parameters}"

    def _decoded(self, response: BaseHTTPResponse, kind: type[Answer]) -> Answer:
        if response.status not in (200, 201):
            raise self._failure(response)
        try:
            # Fields that a newer service adds are passed over.
            return msgspec.json.decode(response.data, type=kind)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise InputError(
                f"{self._endpoint.url} gave an answer that this release cannot read: {error}",
                hint="Check that the URL is the service's, and use the release that it runs.",
            ) from error

    def _failure(self, response: BaseHTTPResponse) -> BuildImpactError:
        try:
            problem = msgspec.json.decode(response.data, type=_Problem)
        except (msgspec.DecodeError, UnicodeDecodeError):
            problem = _Problem(hint="Check the URL, and the limits of any proxy in front of the service.")
        status = response.status
        detail = problem.detail or problem.title or response.reason or "no reason given"
        message = f"the service answered {status}: {self._endpoint.quoted(detail)}"
        if status in (401, 403):
            command = f"buildimpact token create --project {self._project} --scope write"
            hint = f"Set BUILDIMPACT_TOKEN to a token with the write scope, which `{command}` makes."
            return RefusedError(message, hint=hint)
        if status == 409:
            return ConflictError(message, hint="Use another --variant, or pass --replace.")
        if status == 404:
            return NotFoundError(
                message, hint="Check the URL: it is the dashboard's front page, without /projects or /api/v1."
            )
        kind = UnavailableError if status >= 500 else InputError
        said = problem.hint is None or problem.hint in detail
        return kind(message, hint=None if said else self._endpoint.quoted(problem.hint or ""))


def _pause(response: BaseHTTPResponse) -> float | None:
    return min(retry_after(response) or 0, _LONGEST_PAUSE_SECONDS) if response.status in TRANSIENT else None
