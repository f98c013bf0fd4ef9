"""Failures that a user can act on. The command line and the web app each render them in one handler."""


class BuildImpactError(Exception):
    """A cause, and the step that gets past it."""

    def __init__(self, message: str, *, hint: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message.rstrip('.')}. {self.hint}" if self.hint else self.message


class InputError(BuildImpactError):
    """A file, flag, field or setting cannot be used as given."""


class LimitError(InputError):
    """Input is past a stated limit."""


class NotFoundError(BuildImpactError):
    """No such project, commit, header or unit."""


class ConflictError(BuildImpactError):
    """A write would lose something that is already stored."""


class UnavailableError(BuildImpactError):
    """The database, broker or service cannot answer now. Trying again may help."""


def past_limit(subject: str, limit: int, what: str, setting: str) -> LimitError:
    return LimitError(
        f"{subject} has more than {limit:,} {what}",
        hint=f"Raise limits.{setting} in the settings if it is really that large.",
    )
