"""Label Studio's HTTP API, as plain JSON: building the SDK's objects would take longer than the server does."""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Self
from urllib.parse import urlsplit

import httpx

from pipeline.errors import UserError
from pipeline.services import LOOPBACK
from pipeline.studio.home import KEY_VARIABLE, URL_VARIABLE, Home

PAGE_SIZE = 1000
COMPUTED = {"draft_exists", "predictions_model_versions"}  # left out or left empty unless all fields are asked for
MOST_BYTES_A_REQUEST = 20 << 20  # the server refuses 250 MB, and a proxy before it often less
TIMEOUT = httpx.Timeout(300, connect=10)


def lots[T](items: Iterable[T], size: Callable[[T], int]) -> Iterator[list[T]]:
    """As many at a time as fit in a request."""
    lot: list[T] = []
    total = 0
    for item in items:
        if lot and total + size(item) > MOST_BYTES_A_REQUEST:
            yield lot
            lot, total = [], 0
        lot.append(item)
        total += size(item)
    if lot:
        yield lot


class Client:
    def __init__(self, url: str, key: str, home: Home | None = None) -> None:
        """`home` is given when the server is the workspace's own, and so shares our disk."""
        parts = urlsplit(url)
        self.home, self._key = home, key
        self.url = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}".rstrip("/")
        is_local = parts.hostname in (LOOPBACK, "localhost")
        self._http = httpx.Client(base_url=f"{self.url}/api/", timeout=TIMEOUT, trust_env=not is_local)
        self._http.headers["Authorization"] = f"Token {key}"
        self._is_personal = key.count(".") == 2  # such a token only buys access tokens, which last minutes
        if self._is_personal:
            self._renew()

    @classmethod
    def connect(cls, home: Home) -> Self:
        url, key = (os.environ.get(name, "").strip() for name in (URL_VARIABLE, KEY_VARIABLE))
        if url and key:
            if not url.startswith(("http://", "https://")):
                raise UserError(f"{URL_VARIABLE} should start with http:// or https://.")
            if not (key.isascii() and key.isprintable()):
                raise UserError(f"{KEY_VARIABLE} holds characters that no token has: copy it again.")
            return cls(url, key)
        if url or key:
            raise UserError(f"Set both {URL_VARIABLE} and {KEY_VARIABLE} to use your own server, or neither.")
        if (login := home.login()) is None:
            raise UserError("Label Studio is not running: start it in another terminal with `packhouse label serve`.")
        return cls(f"http://{LOOPBACK}:{login.port}", login.token, home)

    def call(self, method: str, path: str, **request: Any) -> Any:
        response = self._send(method, path, **request)
        if response.status_code == 401 and self._is_personal:
            self._renew()
            response = self._send(method, path, **request)
        return self._content(response)

    def pages(self, path: str, items: str, total: str, **params: Any) -> list[dict[str, Any]]:
        """A server may cap the page size, and answers a page past the end with an error, so the total decides."""
        found: list[dict[str, Any]] = []
        totals = []
        while True:
            reply = self.call("GET", path, params={**params, "page": len(totals) + 1, "page_size": PAGE_SIZE})
            found += reply[items]
            totals.append(reply[total])
            if reply[total] < totals[0]:  # a deletion moved an item to a page that was already read
                return self.pages(path, items, total, **params)
            if len(found) >= reply[total] or not reply[items]:
                return found

    def tasks(self, project: int, fields: Sequence[str]) -> list[dict[str, Any]]:
        query = {"ordering": ["tasks:id"]}
        params = {"project": project, "include": ",".join(fields), "query": json.dumps(query), "resolve_uri": False}
        if COMPUTED.intersection(fields):
            params["fields"] = "all"
        return self.pages("tasks", "tasks", "total", **params)

    def post_in_lots(self, path: str, items: Iterable[Any]) -> None:
        for lot in lots((json.dumps(item, separators=(",", ":")) for item in items), len):
            self.call("POST", path, content=f"[{','.join(lot)}]", headers={"Content-Type": "application/json"})

    def act(self, project: int, action: str, task_ids: Sequence[int]) -> None:
        if task_ids:
            chosen = {"selectedItems": {"all": False, "included": list(task_ids)}}
            self.call("POST", "dm/actions", params={"id": action, "project": project}, json=chosen)

    def _renew(self) -> None:
        del self._http.headers["Authorization"]
        access = self._content(self._send("POST", "token/refresh/", json={"refresh": self._key}))["access"]
        self._http.headers["Authorization"] = f"Bearer {access}"

    def _send(self, method: str, path: str, **request: Any) -> httpx.Response:
        try:
            return self._http.request(method, path, **request)
        except httpx.TransportError as error:
            way_out = (
                "start it with `packhouse label serve`" if self.home else f"check that it runs, and {URL_VARIABLE}"
            )
            raise UserError(
                f"Label Studio does not answer at {self.url} ({type(error).__name__}): {way_out}."
            ) from None

    def _content(self, response: httpx.Response) -> Any:
        """Headers hold the session's cookie, so no message is made from them."""
        if response.status_code in (401, 403):
            way_out = "another workspace's server may be on that port" if self.home else f"check {KEY_VARIABLE}"
            raise UserError(f"Label Studio at {self.url} refused the token: {way_out}.")
        try:
            content = response.json() if response.content or not response.is_success else None
        except ValueError:
            raise UserError(f"{self.url} did not answer as Label Studio does (HTTP {response.status_code}).") from None
        if not response.is_success:
            detail = content.get("validation_errors") or content.get("detail") if isinstance(content, dict) else content
            raise UserError(
                f"Label Studio refused {response.url.path} (HTTP {response.status_code}): {str(detail)[:500]}"
            )
        return content
