"""A connection through Label Studio's SDK, on which every failure is one sentence."""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, Self
from urllib.parse import urlsplit

import httpx
from label_studio_sdk import LabelStudio
from label_studio_sdk.core.api_error import ApiError

from pipeline.label_studio.home import KEY_VARIABLE, URL_VARIABLE, Home
from pipeline.support.errors import UserError
from pipeline.support.services import LOOPBACK

PAGE_SIZE = 1000
COMPUTED = {"draft_exists", "predictions_model_versions"}  # left out or left empty unless all fields are asked for
MOST_BYTES_A_REQUEST = 20 << 20  # the server refuses 250 MB, and a proxy before it often less
TIMEOUT = httpx.Timeout(300, connect=10)


def batches[T](items: Iterable[T], size: Callable[[T], int]) -> Iterator[list[T]]:
    """As many at a time as fit in a request."""
    batch: list[T] = []
    total = 0
    for item in items:
        if batch and total + size(item) > MOST_BYTES_A_REQUEST:
            yield batch
            batch, total = [], 0
        batch.append(item)
        total += size(item)
    if batch:
        yield batch


class Client:
    def __init__(self, url: str, key: str, home: Home | None = None) -> None:
        """`home` is given when the server is the workspace's own, and so shares our disk."""
        parts = urlsplit(url)
        self.home = home
        self.url = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}".rstrip("/")
        self._http = _Http(self, timeout=TIMEOUT, trust_env=parts.hostname not in (LOOPBACK, "localhost", "::1"))
        try:
            self.sdk = LabelStudio(base_url=self.url, api_key=key, httpx_client=self._http)
        except ApiError:
            raise UserError(f"The token in {KEY_VARIABLE} has expired: make a new one in Label Studio.") from None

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

    def tasks(self, project: int, fields: Sequence[str]) -> list[dict[str, Any]]:
        """All of them. One that is deleted meanwhile moves another to a page already read, so we then start again."""
        options = {"include": ",".join(fields), "fields": "all" if COMPUTED.intersection(fields) else "task_only"}
        query, total = json.dumps({"ordering": ["tasks:id"]}), None
        while True:
            pages: Any = self.sdk.tasks.list(
                project=project, query=query, page_size=PAGE_SIZE, resolve_uri=False, **options
            )
            tasks = list(islice(pages, pages.response.total))
            if pages.response.total in (len(tasks), total):
                return [{name: getattr(task, name) for name in fields} for task in tasks]
            total = pages.response.total

    def export(self, project: int, task_ids: Sequence[int]) -> list[dict[str, Any]]:
        chosen: Any = {"additional_query_parameters": {"ids[]": list(task_ids)}}  # the server ignores the SDK's `ids`
        parts = self.sdk.projects.exports.download_sync(
            project, export_type="JSON", download_all_tasks=True, download_resources=False, request_options=chosen
        )
        try:
            return list(json.loads(b"".join(parts)))
        except httpx.TransportError as error:
            raise self._http.unreachable(error) from None

    def act(self, project: int, action: str, task_ids: Sequence[int]) -> None:
        if task_ids:
            chosen: Any = {"all": False, "included": list(task_ids)}
            self.sdk.actions.create(id=action, project=project, selected_items=chosen)

    def post(self, path: str, headers: dict[str, str] | None = None, **request: Any) -> httpx.Response:
        """For what the SDK has no method for, such as uploading files."""
        headers = self.sdk.get_auth_headers() | (headers or {})
        return self._http.post(f"{self.url}/api/{path}", headers=headers, **request)

    def post_in_batches(self, path: str, items: Iterable[Any]) -> None:
        """The SDK's own imports walk through every number of every mask in Python, and cannot keep to a size."""
        for batch in batches((json.dumps(item, separators=(",", ":")) for item in items), len):
            self.post(path, {"Content-Type": "application/json"}, content=f"[{','.join(batch)}]")


class _Http(httpx.Client):
    """Raises before the SDK can, as the text of its errors holds the session's cookie."""

    def __init__(self, client: Client, **options: Any) -> None:
        super().__init__(**options)
        self._client = client

    def send(self, request: httpx.Request, **options: Any) -> httpx.Response:
        try:
            response = super().send(request, **options)
            if response.status_code == 401 and request.headers.get("Authorization", "").startswith("Bearer"):
                response.close()  # the SDK renews a personal token by our clock, and the server's may be ahead
                request.headers.update(self._client.sdk.get_auth_headers(refresh=True))
                response = super().send(request, **options)
            self._check(response)
        except httpx.TransportError as error:
            raise self.unreachable(error) from None
        return response

    def unreachable(self, error: httpx.TransportError) -> UserError:
        url, home = self._client.url, self._client.home
        way_out = "start it with `packhouse label serve`" if home else f"check that it runs, and {URL_VARIABLE}"
        return UserError(f"Label Studio does not answer at {url} ({type(error).__name__}): {way_out}.")

    def _check(self, response: httpx.Response) -> None:
        url, status = self._client.url, response.status_code
        if status in (401, 403):
            way_out = "another workspace's server may be on that port" if self._client.home else f"check {KEY_VARIABLE}"
            raise UserError(f"Label Studio at {url} refused the token: {way_out}.")
        if "json" not in response.headers.get("Content-Type", "json" if response.is_success else ""):
            raise UserError(f"{url} did not answer as Label Studio does (HTTP {status}).")
        is_past_last_page = status == 404 and response.url.params.get("page", "1") != "1"  # how the SDK finds the end
        if not response.is_success and not is_past_last_page:
            content = json.loads(response.read())
            detail = content.get("validation_errors") or content.get("detail") if isinstance(content, dict) else content
            raise UserError(f"Label Studio refused {response.url.path} (HTTP {status}): {str(detail)[:500]}")
