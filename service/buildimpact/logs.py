"""The service's logs: one JSON object a line, on stderr."""

import logging
import re
from datetime import UTC, datetime

import msgspec

# A client may put its token where it does not belong, such as in the path.
_TOKEN = re.compile(r"bi_[0-9a-f]{16,}")


class _JsonLines(logging.Formatter):
    """Adds the dictionary given as `extra={"fields": ...}`."""

    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "pid": record.process,
            "message": _encodable(record.getMessage()),
            **getattr(record, "fields", {}),
        }
        if record.exc_info:
            entry["traceback"] = _encodable(self.formatException(record.exc_info))
        return _TOKEN.sub("bi_***", msgspec.json.encode(entry).decode())


def _encodable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()


def start_logging(level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonLines())
    # A full disk under the log must not make more output.
    logging.raiseExceptions = False
    logging.basicConfig(handlers=[handler], level=level.upper(), force=True)
    # At the debug level it would print queries with their values.
    logging.getLogger("sqlalchemy").setLevel(logging.WARNING)
