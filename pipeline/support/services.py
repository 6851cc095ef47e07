"""Servers that Packhouse starts: on a port that is really free, and never outliving the command."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from pipeline.support.errors import UserError
from pipeline.support.progress import log

LOOPBACK = "127.0.0.1"
SECONDS_BETWEEN_LINES = 15


def claim_port(port: int = 0, host: str = LOOPBACK) -> int:
    """The port, if nothing listens on it; with 0, any such port."""
    with socket.socket() as probe:
        if sys.platform != "win32":  # there it would allow binding a port that is in use
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind((host, port))
        except OSError as error:
            raise UserError(f"Port {port} is not free: stop what uses it, or choose another with --port.") from error
        return int(probe.getsockname()[1])


def port_to_use(asked: int | None, usual: int) -> int:
    try:
        return claim_port(asked or usual)
    except UserError:
        if asked:
            raise
        return claim_port()


@contextmanager
def running(
    name: str,
    command: Sequence[str],
    log_file: Path,
    address: str,
    settings: Mapping[str, str] | None = None,
    seconds_to_stop: float = 20,
) -> Iterator[subprocess.Popen[bytes]]:
    """The server's process, once `address` answers."""
    with log_file.open("wb") as output:
        process = subprocess.Popen(
            command, env={**os.environ, **(settings or {})}, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
    try:
        said = time.monotonic()
        while not _answers(address):
            if process.poll() is not None:
                raise UserError(f"{name} stopped as it started. The reason is at the end of {log_file}.")
            if time.monotonic() - said > SECONDS_BETWEEN_LINES:
                log.info(f"{name} is still starting.")
                said = time.monotonic()
            time.sleep(0.1)
        yield process
    finally:
        process.terminate()
        with suppress(subprocess.TimeoutExpired, KeyboardInterrupt):
            process.wait(seconds_to_stop)
        process.kill()
        process.wait()


def _answers(address: str) -> bool:
    import httpx

    try:
        return httpx.get(address, trust_env=False).is_success
    except httpx.TransportError:
        return False


def stop_on_signals() -> None:
    """Being told to end, or losing the terminal, then cleans up just as Ctrl+C does."""
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), signal.default_int_handler)
