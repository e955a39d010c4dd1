"""The web application: the JSON endpoint, its health check and the page."""

from ipaddress import ip_address
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from modeling_krtod import InputError
from modeling_krtod.pipeline_dialog import DIALOG_TASK

from .batching import OverloadedError
from .guard import Guard
from .page import mount_page
from .service import Service

__all__ = ["build_app"]

_LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _refusal(request: Request, error: Exception) -> JSONResponse:
    if isinstance(error, OverloadedError):
        return JSONResponse({"error": str(error)}, 503, {"Retry-After": "1"})
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        return JSONResponse({"error": f"{'.'.join(map(str, first['loc']))}: {first['msg']}"}, 422)
    return JSONResponse({"error": str(error)}, 422)


def build_app(service: Service, host: str, uploads: Path) -> FastAPI:
    """`host` is the address that it will listen on, and `uploads` the folder in which Gradio keeps recordings."""
    # The interactive documentation would load scripts from the internet.
    app = FastAPI(title="krtod", docs_url=None, redoc_url=None)
    answers = service.pipeline.task == DIALOG_TASK
    app.middleware("http")(
        Guard((host, *_LOOPBACK_NAMES) if _is_loopback(host) else None, None if answers else uploads)
    )
    for kind in (InputError, OverloadedError, RequestValidationError):
        app.add_exception_handler(kind, _refusal)

    @app.get("/health")
    async def health() -> dict[str, Any]:
        status = "stale kb" if service.kb_problem else "ok"
        return {"status": status, "task": service.pipeline.task, "waiting": len(service.batcher)}

    app.post("/v1/respond")(service.respond) if answers else app.post("/v1/track")(service.track)
    return mount_page(app, service)
