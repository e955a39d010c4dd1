"""What is refused before it reaches the endpoint or the page."""

import json
from collections.abc import Awaitable, Callable, Collection
from pathlib import Path
from urllib.parse import urlsplit

from fastapi import Request, Response
from fastapi.responses import JSONResponse

from .requests import MAX_BODY_BYTES

__all__ = ["Guard"]

_GRADIO = "/gradio_api/"
# Gradio has many more routes, some of which read files or fetch addresses. The page needs only these.
_GRADIO_ROUTES = ("queue/join", "queue/data", "heartbeat/", "info", "app_id", "startup-events")
_POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'none'"


class Guard:
    """`hosts` are the names that the server answers to, if not all. `uploads` holds the page's recordings, if any."""

    def __init__(self, hosts: Collection[str] | None, uploads: Path | None) -> None:
        self.hosts, self.uploads = hosts, uploads

    async def __call__(self, request: Request, call_next: Callable[[Request], Awaitable[Response]]) -> Response:
        if refusal := self._by_headers(request) or await self._by_gradio_route(request):
            return JSONResponse({"error": refusal[1]}, refusal[0])
        response = await call_next(request)
        response.headers["Content-Security-Policy"] = _POLICY
        return response

    def _by_headers(self, request: Request) -> tuple[int, str] | None:
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        # Otherwise any page in the user's browser could reach a server on loopback.
        if self.hosts and (request.url.hostname not in self.hosts or (origin and urlsplit(origin).netloc != host)):
            return 403, "This server answers only its own machine and its own page. Set --host to open it."
        if "transfer-encoding" in request.headers:
            return 411, "Send a Content-Length header."
        if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
            return 413, f"The request is larger than {MAX_BODY_BYTES:,} bytes."
        return None

    async def _by_gradio_route(self, request: Request) -> tuple[int, str] | None:
        _, is_gradio, route = request.scope["path"].partition(_GRADIO)
        if not is_gradio or (self.uploads and route in ("upload", "upload_progress")):
            return None
        if not (route.startswith(_GRADIO_ROUTES) or (route.startswith("file=") and self._is_upload(route[5:]))):
            return 404, "Not found."
        objects: list[dict[str, object]] = []
        try:
            json.loads(await request.body() or "null", object_hook=objects.append)
        except (ValueError, RecursionError):
            return 400, "The request is not JSON."
        if not all(self._is_upload(item["path"]) for item in objects if "path" in item):
            return 403, "A request may refer only to a recording that it has uploaded."
        return None

    def _is_upload(self, path: object) -> bool:
        return bool(
            self.uploads and isinstance(path, str) and ".." not in path and Path(path).is_relative_to(self.uploads)
        )
