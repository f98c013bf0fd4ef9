"""How a scan decided which #if branches to follow. Only snapshots with the same method are compared."""

# Each unit's own command decided. Any other method is the name of the platform that was assumed.
WITH_COMMANDS = "commands"

_PHRASES = {
    # Format 1 knew no other.
    "": "following both branches of every #if",
    WITH_COMMANDS: "with each unit's search path and macros",
    "any": "for every platform at once",
    "linux": "assuming Linux",
    "android": "assuming Android",
    "macos": "assuming macOS",
    "freebsd": "assuming FreeBSD",
    "windows": "assuming Windows",
}


def described(method: str) -> str:
    """Completes "a scan, ..."."""
    return _PHRASES.get(method, f"by the method {method!r}")
