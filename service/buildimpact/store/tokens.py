"""Access tokens. Only a hash of each is stored."""

import hashlib
import secrets
from datetime import UTC, datetime
from typing import Literal, get_args

import msgspec
from sqlalchemy import Connection, select

from buildimpact.errors import InputError, NotFoundError
from buildimpact.store.database.connections import Database
from buildimpact.store.database.tables import moment, tokens
from buildimpact.store.projects import check_name

Scope = Literal["read", "write", "admin"]

# Lets secret scanners recognise a leaked token.
PREFIX = "bi_"

_LIVE = "SELECT id, project, scope, label, created_at FROM tokens WHERE revoked_at IS NULL AND "


class Token(msgspec.Struct, frozen=True):
    # Safe to show and to log.
    id: str
    # None covers all projects.
    project: str | None
    scope: Scope
    label: str | None
    created_at: datetime
    revoked_at: datetime | None = None


class Tokens:
    def __init__(self, database: Database) -> None:
        self._database = database

    def create(self, project: str | None, scope: Scope, label: str | None = None) -> tuple[Token, str]:
        """The token and its secret, which cannot be had again. The project need not exist yet."""
        if scope not in get_args(Scope):
            raise InputError(f"there is no scope {scope!r}", hint="Use read, write or admin.")
        if project is None and scope != "admin":
            raise InputError(
                f"a {scope} token needs a project", hint="Pass --project. Only an admin token may cover all."
            )
        check_name("project's name", project)
        token = Token(secrets.token_hex(6), project, scope, label, datetime.now(UTC))
        secret = PREFIX + secrets.token_hex(24)
        with self._database.writing() as connection:
            connection.execute(tokens.insert(), msgspec.structs.asdict(token) | {"digest": _digest(secret)})
        return token, secret

    def revoke(self, id_or_secret: str) -> Token:
        """Safe to repeat. The secret will do, for whoever has found one that leaked."""
        named = (tokens.c.id == id_or_secret) | (tokens.c.digest == _digest(id_or_secret))
        with self._database.writing() as connection:
            live = tokens.update().where(named, tokens.c.revoked_at.is_(None))
            connection.execute(live.values(revoked_at=datetime.now(UTC)))
            row = connection.execute(_TOKENS.where(named)).first()
        if row is None:
            raise NotFoundError("there is no such token", hint="`buildimpact token list` shows their ids.")
        return Token(*row)

    def verify(self, secret: str) -> Token | None:
        """None if the secret is unknown or revoked."""
        return self._live("digest = ?", _digest(secret))

    def by_id(self, token_id: str) -> Token | None:
        """None if the token is unknown or revoked."""
        return self._live("id = ?", token_id)

    def _live(self, condition: str, value: str) -> Token | None:
        row = self._database.lookup(_LIVE + condition, value)
        return None if row is None else Token(row[0], row[1], row[2], row[3], moment(row[4]))

    def list(self, project: str | None = None) -> list[Token]:
        """Oldest first, revoked ones too."""
        with self._database.reading() as connection:
            return [token for token, _ in with_digests(connection) if project in (None, token.project)]


_TOKENS = select(*(tokens.c[name] for name in Token.__struct_fields__))


def with_digests(connection: Connection) -> list[tuple[Token, str]]:
    rows = connection.execute(_TOKENS.add_columns(tokens.c.digest).order_by(tokens.c.created_at, tokens.c.id))
    return [(Token(*fields), digest) for *fields, digest in rows]


def _digest(secret: str) -> str:
    """A secret is 192 random bits, so a slow or salted hash would add nothing."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
