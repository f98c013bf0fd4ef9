"""Keep one comment on a GitHub pull request or a GitLab merge request."""

import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal
from urllib.parse import quote

import msgspec
from urllib3 import BaseHTTPResponse

from buildimpact.ci.http import TRANSIENT, Endpoint, retry_after
from buildimpact.errors import BuildImpactError, UnavailableError
from buildimpact.lazy import cached_property

Forge = Literal["GitHub", "GitLab"]

# In characters.
BODY_LIMITS: dict[Forge, int] = {"GitHub": 65_536, "GitLab": 1_000_000}

MOST_SECONDS = 90
# What GitHub asks for when a secondary rate limit names no time.
_SECONDARY_LIMIT_SECONDS = 60
# The account of a job's own token, which is assumed if GitHub does not say whose a token is.
_ACTIONS_BOT = "github-actions[bot]"
_NEEDS: dict[Forge, str] = {
    "GitHub": "The token needs `pull-requests: write`, which a fork's never has.",
    "GitLab": "The token needs the scope `api`; CI_JOB_TOKEN cannot comment.",
}


@dataclass(frozen=True)
class Thread:
    """A pull request's conversation. `repository` is `owner/name`, or GitLab's project id or path."""

    forge: Forge
    api_url: str
    repository: str
    number: str
    token: str | None = field(repr=False)


class _Account(msgspec.Struct):
    id: int | None = None
    login: str | None = None


class _Viewer(msgspec.Struct):
    data: dict[str, _Account]


class _Comment(msgspec.Struct):
    id: int
    body: str | None = None
    # GitHub's name for who wrote it, and GitLab's.
    user: _Account | None = None
    author: _Account | None = None


class _Refusal(msgspec.Struct):
    message: object = ""


def thread_at(url: str, token: str | None) -> Thread | None:
    """The thread of a pull request's web address."""
    if found := re.fullmatch(r"(https?://[^/]+)/(.+)/-/merge_requests/(\d+)/?", url):
        return Thread("GitLab", f"{found[1]}/api/v4", found[2], found[3], token)
    if found := re.fullmatch(r"(https?://[^/]+)/([^/]+/[^/]+)/pull/(\d+)/?", url):
        api_url = "https://api.github.com" if found[1] == "https://github.com" else f"{found[1]}/api/v3"
        return Thread("GitHub", api_url, found[2], found[3], token)
    return None


def keep_comment(
    thread: Thread, marker: str, body: str, seconds: float = MOST_SECONDS
) -> Literal["added", "updated", "unchanged"]:
    """Rewrite our own comment that starts with `marker`, or add it."""
    comments = _Comments(thread, min(seconds, MOST_SECONDS))
    for last_try in (False, True):
        for comment in filter(comments.is_ours, comments.starting_with(marker)):
            if (comment.body or "").strip() == body.strip():
                return "unchanged"
            if comments.rewrite(comment, body):
                return "updated"
        try:
            comments.add(body)
            break
        except UnavailableError:
            # It may have been added all the same, so look again before repeating.
            if last_try or comments.limited:
                raise
    return "added"


class _Comments:
    def __init__(self, thread: Thread, seconds: float) -> None:
        self._forge = thread.forge
        header = "Authorization" if thread.forge == "GitHub" else "PRIVATE-TOKEN"
        self._endpoint = Endpoint(thread.forge, thread.api_url, thread.token, header, self._pause)
        self._deadline = time.monotonic() + seconds
        # Whether the last response was a rate limit's.
        self.limited = False
        if thread.forge == "GitHub":
            issues = f"{self._endpoint.url}/repos/{quote(thread.repository)}/issues"
            self._list_url, self._one_url = f"{issues}/{thread.number}/comments", f"{issues}/comments"
        else:
            project = f"{self._endpoint.url}/projects/{quote(thread.repository, safe='')}"
            self._list_url = self._one_url = f"{project}/merge_requests/{thread.number}/notes"

    def starting_with(self, marker: str) -> Iterator[_Comment]:
        """A reply that quotes the comment holds the marker too, but not at its start."""
        url: str | None = f"{self._list_url}?per_page=100"
        while url:
            response = self._checked(self._endpoint.request("GET", url, self._deadline))
            try:
                page = msgspec.json.decode(response.data, type=list[_Comment])
            except (msgspec.DecodeError, UnicodeDecodeError) as error:
                raise BuildImpactError(f"{self._endpoint.url} gave no list of comments") from error
            yield from (each for each in page if (each.body or "").startswith(marker))
            url = self._next_page(url, response)

    def is_ours(self, comment: _Comment) -> bool:
        """Anyone can copy the marker, and a token that may write can edit what others wrote."""
        writer = comment.user or comment.author or _Account()
        return writer.login == _ACTIONS_BOT if self._own_id is None else writer.id == self._own_id

    @cached_property
    def _own_id(self) -> int | None:
        response = self._endpoint.request("GET", f"{self._endpoint.url}/user", self._deadline)
        if self._forge == "GitHub" and response.status in (403, 404):
            return self._app_id()
        try:
            return msgspec.json.decode(self._checked(response).data, type=_Account).id
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise BuildImpactError(f"{self._endpoint.url} did not say whose the token is") from error

    def _app_id(self) -> int | None:
        """Only GraphQL tells an app's token, such as a job's own, which account it comments as."""
        url = f"{self._endpoint.url.removesuffix('/v3')}/graphql"
        response = self._send("POST", url, {"query": "{ viewer { id: databaseId } }"})
        try:
            return msgspec.json.decode(response.data, type=_Viewer).data["viewer"].id
        except (msgspec.DecodeError, UnicodeDecodeError, KeyError):
            return None

    def rewrite(self, comment: _Comment, body: str) -> bool:
        """False if the comment has just been deleted, or may not be edited."""
        response = self._send(
            "PATCH" if self._forge == "GitHub" else "PUT", f"{self._one_url}/{comment.id}", {"body": body}
        )
        return response.status not in (403, 404) and bool(self._checked(response))

    def add(self, body: str) -> None:
        self._checked(self._send("POST", self._list_url, {"body": body}))

    def _send(self, method: str, url: str, fields: dict[str, str]) -> BaseHTTPResponse:
        content = msgspec.json.encode(fields)
        return self._endpoint.request(
            method, url, self._deadline, content, {"Content-Type": "application/json"}
        )

    def _next_page(self, url: str, response: BaseHTTPResponse) -> str | None:
        if self._forge == "GitLab":
            page = response.headers.get("x-next-page", "").strip()
            return f"{self._list_url}?per_page=100&page={quote(page)}" if page else None
        link = re.search(r'<([^<>]*)>;\s*rel="next"', response.headers.get("Link", ""))
        return self._endpoint.follow(url, link[1]) if link else None

    def _checked(self, response: BaseHTTPResponse) -> BaseHTTPResponse:
        if response.status < 300:
            return response
        try:
            reason = str(msgspec.json.decode(response.data, type=_Refusal).message)
        except (msgspec.DecodeError, UnicodeDecodeError):
            reason = ""
        reason = self._endpoint.quoted(reason or str(response.reason))
        raise BuildImpactError(
            f"{self._forge} answered {response.status}: {reason}",
            hint=_NEEDS[self._forge] if response.status in (401, 403, 404) else None,
        )

    def _pause(self, response: BaseHTTPResponse) -> float | None:
        """Never shorter than the forge asks for: it may ban a client that comes back early."""
        limit = _rate_limit(response)
        self.limited = limit is not None
        return limit if self.limited else 0 if response.status in TRANSIENT else None


def _rate_limit(response: BaseHTTPResponse) -> float | None:
    """The seconds to wait, if a rate limit refused the request. GitHub's 403 may mean that, or no access."""
    if response.status not in (403, 429):
        return None
    if (asked := retry_after(response)) is not None:
        return asked
    reset = response.headers.get("x-ratelimit-reset", "")
    if response.headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        return max(int(reset) - time.time(), 0)
    return _SECONDARY_LIMIT_SECONDS if response.status == 429 or b"rate limit" in response.data else None
