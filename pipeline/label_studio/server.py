"""`packhouse label serve`. The server pins older libraries than ours, so it has a Python of its own."""

import socket
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout
from uv import find_uv_bin

from pipeline.label_studio.client import Client
from pipeline.label_studio.home import URL_VARIABLE, Home, Login
from pipeline.support.errors import UserError
from pipeline.support.programs import from_conda_forge, installed
from pipeline.support.progress import log
from pipeline.support.services import LOOPBACK, claim_port, running

VERSION = "1.23.2"
PYTHON = "python 3.13.*"  # the last for which its numpy has wheels
PYTHON_FILE = "python.exe" if sys.platform == "win32" else "bin/python"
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
    way_out = f"set {URL_VARIABLE} to a server of your own"
    return installed(f"Label Studio {VERSION}", f"label-studio-{VERSION}", _install, way_out) / PYTHON_FILE


def _install(folder: Path) -> None:
    from_conda_forge(PYTHON, folder)
    options = ["--quiet", "--compile-bytecode", "--python", str(folder / PYTHON_FILE)]
    command = [find_uv_bin(), "pip", "install", *options, f"label-studio=={VERSION}"]
    if (done := subprocess.run(command, capture_output=True, cwd=folder)).returncode:
        raise RuntimeError(done.stderr.decode(errors="replace").strip())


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
        running("Label Studio", command, log_file, f"{address}/health", _settings(home, login, lan)) as process,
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


def _invite(client: Client, port: int) -> None:
    assert client.home is not None
    token = client.sdk.organizations.invites.get_invite_link().token
    link = f"http://{socket.gethostname()}:{port}/user/signup/?token={token}"
    file = client.home.folder / "invitation.txt"
    file.write_text(f"{link}\n", encoding="utf-8")
    log.info(
        f"Colleagues on this network can make an account with the link {link if sys.stdout.isatty() else f'in {file}'}"
    )
