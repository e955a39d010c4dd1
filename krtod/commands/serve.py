"""Serve a model: a page to try it on, and a JSON endpoint for applications."""

import argparse
import os
import socket
import tempfile
from importlib.util import find_spec
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a model folder or Hub repository")
    parser.add_argument("--kb", metavar="FILE", help="the knowledge base that a bot answers from; edits take effect")
    parser.add_argument("--fallback", metavar="TEXT", help="what a bot says when it finds no grounded response")
    parser.add_argument("--schema", metavar="FILE", help="a schema to track instead of the model's own")
    parser.add_argument("--names", metavar="FILE", help="a name list to use instead of the model's own")
    parser.add_argument("--recognizer", help="the Whisper model for audio (default: openai/whisper-base)")
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: this machine only)")
    parser.add_argument("--port", type=int, default=7860, help="0 takes any free one (default: %(default)s)")
    parser.add_argument("--batch_size", type=int, default=16, help="requests answered at once (default: %(default)s)")
    parser.add_argument("--max_waiting", type=int, default=64, help="past this many, requests are refused")


def run(args: argparse.Namespace) -> None:
    from modeling_krtod import InputError

    if not find_spec("gradio"):
        raise InputError("Serving needs Gradio. In the project's folder, run: pip install '.[serve]'")
    if min(args.batch_size, args.max_waiting) < 1:
        raise InputError("--batch_size and --max_waiting must be at least 1.")
    family = socket.AF_INET6 if ":" in args.host else socket.AF_INET
    with (
        socket.create_server((args.host, args.port), family=family) as listener,
        tempfile.TemporaryDirectory() as folder,
    ):
        uploads = Path(folder).resolve()
        os.environ.update(GRADIO_TEMP_DIR=str(uploads), GRADIO_ANALYTICS_ENABLED="False")
        import uvicorn

        from ..loading import load_pipeline, task_options
        from ..serving.app import build_app
        from ..serving.service import Service

        pipeline = load_pipeline(args.model)
        service = Service(pipeline, args.batch_size, args.max_waiting, **task_options(pipeline, args))
        app = build_app(service, args.host, uploads)
        host = f"[{args.host}]" if family == socket.AF_INET6 else args.host
        print(f"Serving {args.model} at http://{host}:{listener.getsockname()[1]}", flush=True)
        uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=2)).run([listener])
