"""The application under gunicorn."""

import errno
import logging
import os
import resource
import runpy
import shutil
import signal
import socket
import struct
import tempfile
from contextlib import suppress
from ipaddress import ip_network
from types import FrameType
from typing import Any

from flask import Flask
from gunicorn.app.base import BaseApplication
from gunicorn.glogging import Logger
from gunicorn.util import close_graceful
from gunicorn.workers.base import Worker
from gunicorn.workers.gthread import ThreadWorker

from buildimpact.addresses import is_loopback
from buildimpact.errors import InputError
from buildimpact.logs import start_logging
from buildimpact.settings import Settings
from buildimpact.web.app import create_app
from buildimpact.web.context import EXTENSION
from buildimpact.web.monitoring import METRICS_FOLDER_VARIABLE
from buildimpact.web.turns import THREADS

_ENDING = (signal.SIGTERM, signal.SIGINT, signal.SIGQUIT)
_MOST_OPEN_FILES = 8 * THREADS


def listen(settings: Settings, *, no_auth: bool) -> socket.socket:
    """Bound here because gunicorn would retry a busy port, and then exit with 1, our "over budget"."""
    host = settings.host.strip("[]")
    if no_auth and not is_loopback(host):
        raise InputError(
            f"--no-auth is only for a loopback address, and {host!r} is not one",
            hint="Use --host 127.0.0.1, or drop --no-auth and run `buildimpact token create`.",
        )
    # "::" means every address of both families, even on a machine without IPv6.
    if host == "::" and not socket.has_dualstack_ipv6():
        host = "0.0.0.0"
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server(
            (host, settings.port), family=family, backlog=2048, dualstack_ipv6=host == "::"
        )
    except OSError as error:
        busy = error.errno == errno.EADDRINUSE
        raise InputError(
            f"cannot listen on {host}:{settings.port}: {'the port is in use' if busy else error.strerror}",
            hint="Stop what is using it, or choose another with --port."
            if busy
            else "Check --host and --port.",
        ) from error
    # Connections inherit these, so a client that falls silent cannot hold a thread for ever.
    for option in (socket.SO_RCVTIMEO, socket.SO_SNDTIMEO):
        listener.setsockopt(socket.SOL_SOCKET, option, struct.pack("ll", settings.silence_seconds, 0))
    return listener


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def run(settings: Settings, listener: socket.socket, *, no_auth: bool) -> None:
    """Serve until a signal ends the process."""
    _allow_many_open_files()
    options = _options(settings)
    # Metrics are mapped files, and writing to one on a full disk would kill the process.
    in_memory = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
    master = os.getpid()
    folder = tempfile.mkdtemp(prefix=f"buildimpact-metrics-{master}-", dir=in_memory)
    os.environ[METRICS_FOLDER_VARIABLE] = folder
    try:
        start_logging(settings.log_level)
        app = create_app(settings, no_auth=no_auth)
        _Gunicorn(app, {"worker_tmp_dir": folder, **options, "bind": f"fd://{listener.detach()}"}).run()
    finally:
        # gunicorn's forked workers also run this block when they exit.
        if os.getpid() == master:
            shutil.rmtree(folder, ignore_errors=True)


def _options(settings: Settings) -> dict[str, Any]:
    options = {
        "proc_name": "buildimpact",
        "worker_class": _Worker,
        "workers": settings.processes(),
        # Threads start as they are needed, and `Turns` limits how many of them work at once.
        "threads": THREADS,
        "worker_connections": 2 * THREADS,
        "graceful_timeout": settings.shutdown_seconds,
        # A process whose main loop hangs for this long is replaced. Requests may take longer.
        "timeout": 300,
        # A load balancer must be the one to close an idle connection. Heroku's router does so after 90 s.
        "keepalive": 95,
        "limit_request_line": 8190,
        "forwarded_allow_ips": ",".join((*settings.trusted_proxies, *_as_ipv6(settings.trusted_proxies))),
        "control_socket_disable": True,
        "logger_class": _RootLogger,
        "loglevel": settings.log_level,
    }
    if not settings.gunicorn_config:
        return options
    try:
        return options | runpy.run_path(settings.gunicorn_config)
    except Exception as error:
        raise InputError(
            f"{settings.gunicorn_config}: {error}", hint="Correct the file that gunicorn_config names."
        ) from error


def _allow_many_open_files() -> None:
    """Each waiting request holds a socket, and the usual allowance of 1,024 would run out first."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _MOST_OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _MOST_OPEN_FILES)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))


def _as_ipv6(networks: tuple[str, ...]) -> list[str]:
    """The IPv4 networks among these, as a socket that listens on "::" reports their addresses."""
    parsed = (each for each in map(ip_network, networks) if each.version == 4)
    return [f"::ffff:{each.network_address}/{96 + each.prefixlen}" for each in parsed]


class _Worker(ThreadWorker):  # type: ignore[misc]
    def handle(self, connection: Any) -> Any:
        """gunicorn's main loop waits up to 2 s for a client to close. Do that in the request's own thread."""
        if not (kept := super().handle(connection)):
            with suppress(OSError):
                close_graceful(socket.socket(fileno=os.dup(connection.sock.fileno())))
                connection.sock.shutdown(socket.SHUT_RD)
        return kept

    def handle_quit(self, number: int, frame: FrameType | None) -> None:
        """gunicorn stops the thread pool first, which hangs if the signal came as that took a request."""
        Worker.handle_quit(self, number, frame)


class _RootLogger(Logger):  # type: ignore[misc]
    """Sends gunicorn's own messages through our formatter."""

    def setup(self, cfg: Any) -> None:
        self.loglevel = logging.getLogger().level
        self.error_log.propagate = True


class _Gunicorn(BaseApplication):  # type: ignore[misc]
    def __init__(self, app: Flask, options: dict[str, Any]) -> None:
        self._app = app
        self._options = options
        super().__init__()
        # Signals are held back during a fork, or a worker would miss one sent before it has handlers.
        master = os.getpid()
        os.register_at_fork(
            before=lambda: os.getpid() == master and signal.pthread_sigmask(signal.SIG_BLOCK, _ENDING),
            after_in_parent=_accept_signals,
        )

    def do_load_config(self) -> None:
        self.load_default_config()
        for name in self._options.keys() & self.cfg.settings.keys():
            try:
                self.cfg.set(name, self._options[name])
            except Exception as error:
                raise InputError(f"gunicorn's {name}: {error}", hint="Correct that setting.") from error

    def wsgi(self) -> Flask:
        """A worker asks for this once its handlers are set."""
        _accept_signals()
        self._app.extensions[EXTENSION].start()
        return self._app


def _accept_signals() -> None:
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _ENDING)
