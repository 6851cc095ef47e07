"""`packhouse label serve`. The server pins older libraries than ours, so it lives in an environment of its own."""

import socket
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import httpx
from filelock import FileLock, Timeout
from uv import find_uv_bin

from pipeline.errors import UserError
from pipeline.progress import log
from pipeline.services import LOOPBACK, claim_port, programs_folder, running
from pipeline.studio.client import Client
from pipeline.studio.home import Home, Login

VERSION = "1.23.2"
QUIET = {"COLLECT_ANALYTICS": "false", "SENTRY_DSN": "", "FRONTEND_SENTRY_DSN": "", "LATEST_VERSION_CHECK": "false"}


def serve(home: Home, port: int | None, lan: bool) -> None:
    """Runs until it is interrupted."""
    login = home.login() or Login()
    home.folder.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(home.folder / "serve.lock", timeout=0):
            _serve(home, replace(login, port=port or login.port), lan)
    except Timeout as error:
        raise UserError(
            f"This workspace's Label Studio is already running, at http://{LOOPBACK}:{login.port}."
        ) from error


def installed_python() -> Path:
    folder = programs_folder() / f"label-studio-{VERSION}-python{sys.version_info.major}.{sys.version_info.minor}"
    python = folder / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    with FileLock(f"{folder}.lock"):
        if not ((folder / "complete").exists() and python.exists()):
            log.info(f"Installing Label Studio {VERSION} in {folder}. That takes a minute, once.")
            _uv("venv", "--clear", "--python", sys.executable, str(folder))
            _uv("pip", "install", "--compile-bytecode", "--python", str(python), f"label-studio=={VERSION}")
            (folder / "complete").touch()
    return python


def _uv(*arguments: str) -> None:
    done = subprocess.run([find_uv_bin(), "--quiet", *arguments], capture_output=True, cwd=programs_folder())
    if done.returncode:
        raise UserError(f"Label Studio could not be installed:\n{done.stderr.decode(errors='replace').strip()}")


def _serve(home: Home, login: Login, lan: bool) -> None:
    host = "0.0.0.0" if lan else LOOPBACK
    claim_port(login.port, host)  # the server itself would silently move to another
    python = installed_python()
    home.save_login(login)
    home.served.mkdir(exist_ok=True)
    is_new = not (home.folder / "data").exists()
    log.info("Starting Label Studio" + (". The first start takes a minute or two." if is_new else "."))
    address = f"http://{LOOPBACK}:{login.port}"
    start = ["start", "--no-browser", "--internal-host", host, "--port", str(login.port)]
    command = [str(python), "-I", "-c", "from label_studio.server import main; main()", *start]
    log_file = home.folder / "server.log"
    with (
        suppress(KeyboardInterrupt),
        running("Label Studio", command, log_file, lambda: _is_up(address), _settings(home, login, lan)) as process,
    ):
        # Output that is not a terminal may be a log.
        password = login.password if sys.stdout.isatty() else f"the password in {home.login_file}"
        log.info(f"Label Studio is at {address}\nLog in as {login.email} with {password}")
        if lan:
            _invite(Client(address, login.token, home), login.port)
        log.info("Leave this running, and use another terminal for `packhouse label push`. Ctrl+C stops it.")
        if process.wait() > 0:
            raise UserError(f"Label Studio stopped by itself. The reason is at the end of {log_file}.")
    log.info("Label Studio has stopped.")


def _settings(home: Home, login: Login, lan: bool) -> dict[str, str]:
    settings = {
        **QUIET,
        "BASE_DATA_DIR": str(home.folder / "data"),
        "USERNAME": login.email,
        "PASSWORD": login.password,
        "USER_TOKEN": login.token,
        "ENABLE_LEGACY_API_TOKEN": "true",
        "DISABLE_SIGNUP_WITHOUT_LINK": "true",
        "LOCAL_FILES_SERVING_ENABLED": "true",
        "LOCAL_FILES_DOCUMENT_ROOT": str(home.served),
        "ALLOWED_HOSTS": "*" if lan else f"{LOOPBACK},localhost",
        # It also reads these without the prefix, and a shell may have them set for something else.
        "HOST": "",
        "DEBUG": "false",
        "DJANGO_DB": "sqlite",
    }
    return {**QUIET, **{f"LABEL_STUDIO_{name}": value for name, value in settings.items()}}


def _is_up(address: str) -> bool:
    try:
        return httpx.get(f"{address}/health", trust_env=False).is_success
    except httpx.TransportError:
        return False


def _invite(client: Client, port: int) -> None:
    assert client.home is not None
    link = f"http://{socket.gethostname()}:{port}/user/signup/?token={client.call('GET', 'invite')['token']}"
    file = client.home.folder / "invitation.txt"
    file.write_text(f"{link}\n", encoding="utf-8")
    log.info(
        f"Colleagues on this network can make an account with the link {link if sys.stdout.isatty() else f'in {file}'}"
    )
