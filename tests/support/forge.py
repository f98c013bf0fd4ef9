"""Loopback stand-ins: a scripted HTTP server, and the comment APIs of GitHub and GitLab as documented."""

import json
import re
import threading
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit


@dataclass
class Request:
    method: str
    target: str
    headers: Message
    body: bytes


@dataclass
class Reply:
    """A status of None drops the connection. `after_effect` lets the request take effect first."""

    status: int | None
    body: object = None
    headers: dict = field(default_factory=dict)
    after_effect: bool = False


class StandIn:
    """Answers with the `scripted` replies in order, then with `answer`. A None there defers to it."""

    def __init__(self, *scripted):
        self.scripted = list(scripted)
        self.requests = []
        stand_in = self

        class Handler(BaseHTTPRequestHandler):
            def respond(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                reply = stand_in._reply(Request(self.command, self.path, self.headers, body))
                if reply.status is None:
                    return
                content = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
                self.send_response(reply.status)
                for name, value in {"Content-Length": len(content), **reply.headers}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(content)

            do_GET = do_POST = do_PUT = do_PATCH = respond

            def log_message(self, *_arguments):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_error):
        self._server.shutdown()
        self._server.server_close()

    @property
    def methods(self):
        return [each.method for each in self.requests]

    def answer(self, request):
        return Reply(404, {"message": "Not Found"})

    def _reply(self, request):
        self.requests.append(request)
        reply = self.scripted.pop(0) if self.scripted else None
        if reply and reply.after_effect:
            self.answer(request)
        return reply or self.answer(request)


ACCOUNTS = {
    "someone": {"id": 1, "login": "someone"},
    "writer": {"id": 2, "login": "writer"},
    "reader": {"id": 3, "login": "reader"},
    "job": {"id": 4, "login": "github-actions[bot]"},
    "app": {"id": 5, "login": "other-app[bot]"},
}


class _Forge(StandIn):
    """Pull request 7. A token is its account's name in `ACCOUNTS`, and only `reader` may not comment."""

    def __init__(self, *scripted):
        super().__init__(*scripted)
        self.comments = []

    @property
    def bodies(self):
        return [each["body"] for each in self.comments]

    def add(self, body, author="someone"):
        self.comments.append(
            {"id": 1000 + len(self.comments), "body": body, self.author_field: ACCOUNTS[author]}
        )
        return self.comments[-1]

    def answer(self, request):
        parts = urlsplit(request.target)
        token = self.token_of(request)
        if token not in ACCOUNTS:
            return Reply(401, {"message": "Bad credentials"})
        if parts.path.endswith("/user"):
            is_app = ACCOUNTS[token]["login"].endswith("[bot]")
            return Reply(403, {"message": self.forbidden}) if is_app else Reply(200, ACCOUNTS[token])
        if parts.path in ("/graphql", "/api/graphql"):
            return Reply(200, {"data": {"viewer": {"id": ACCOUNTS[token]["id"]}}})
        is_list = re.fullmatch(self.list_path, parts.path)
        if is_list and request.method == "GET":
            query = {name: int(value) for name, [value] in parse_qs(parts.query).items()}
            size, page = min(query.get("per_page", self.page_size), 100), query.get("page", 1)
            following = page + 1 if page * size < len(self.comments) else None
            rows = self.listed()[(page - 1) * size : page * size]
            return Reply(200, rows, self.paging(parts.path, size, following))
        one = re.fullmatch(self.one_path, parts.path) if request.method == self.update_method else None
        comment = next((each for each in self.comments if one and each["id"] == int(one[1])), None)
        if not (comment or (is_list and request.method == "POST")):
            return super().answer(request)
        if token == "reader" or (
            comment and not self.edits_others and comment[self.author_field] != ACCOUNTS[token]
        ):
            return Reply(403, {"message": self.forbidden})
        body = json.loads(request.body)["body"]
        if len(body) > self.most_characters:
            return Reply(self.invalid, {"message": "Body is too long"})
        if comment:
            comment["body"] = body
        return Reply(200, comment) if comment else Reply(201, self.add(body, token))


class GitHub(_Forge):
    list_path = r"(?:/api/v3)?/repos/acme/engine/issues/7/comments"
    one_path = r"(?:/api/v3)?/repos/acme/engine/issues/comments/(\d+)"
    update_method, page_size, most_characters, invalid = "PATCH", 30, 65_536, 422
    author_field, edits_others, forbidden = "user", True, "Resource not accessible by integration"

    def token_of(self, request):
        return request.headers.get("Authorization", "").removeprefix("Bearer ")

    def listed(self):
        return self.comments

    def paging(self, path, size, following):
        first = f'<{self.url}{path}?per_page={size}&page=1>; rel="first"'
        later = f', <{self.url}{path}?per_page={size}&page={following}>; rel="next"' if following else ""
        return {"Link": first + later}


class GitLab(_Forge):
    list_path = r"/api/v4/projects/(?:42|acme%2Fengine)/merge_requests/7/notes"
    one_path = list_path + r"/(\d+)"
    update_method, page_size, most_characters, invalid = "PUT", 20, 1_000_000, 400
    author_field, edits_others, forbidden = "author", False, "403 Forbidden"

    def token_of(self, request):
        return request.headers.get("PRIVATE-TOKEN")

    def listed(self):
        return self.comments[::-1]

    def paging(self, path, size, following):
        return {"X-Next-Page": following or ""}
