"""The Gradio page. Whatever people say or the KB holds is shown as plain text."""

import base64
import html
from collections.abc import Awaitable, Callable, Iterable
from pathlib import Path
from typing import Any

import gradio as gr
from fastapi import FastAPI
from pydantic import ValidationError

from modeling_krtod import Fact, InputError
from modeling_krtod.pipeline_dialog import DIALOG_TASK

from .batching import OverloadedError
from .requests import MAX_BODY_BYTES, RespondRequest, TrackRequest
from .service import Service

__all__ = ["mount_page"]

_EDITABLE_FACTS = 1_000
_WAITING_VISITORS = 64

Messages = list[dict[str, str]]


def _table(label: str, headers: Iterable[str], **options: Any) -> gr.Dataframe:
    settings = {"datatype": "str", "type": "array", "latex_delimiters": [], "buttons": [], "interactive": False}
    return gr.Dataframe(headers=list(headers), label=label, wrap=True, **settings | options)


def _chat() -> gr.Chatbot:
    return gr.Chatbot(label="Conversation", render_markdown=False, latex_delimiters=[], buttons=[], height=420)


def _shown(messages: Messages) -> Messages:
    """The chat reads HTML even with Markdown off."""
    return [message | {"content": html.escape(message["content"])} for message in messages if message["content"]]


async def _ask(call: Callable[[Any], Awaitable[dict[str, Any]]], kind: Any, **fields: Any) -> dict[str, Any]:
    try:
        return await call(kind(**fields))
    except ValidationError as error:
        raise gr.Error(error.errors()[0]["msg"], print_exception=False) from None
    except (InputError, OverloadedError) as error:
        # Gradio shows an error as HTML, and this one may quote an utterance.
        raise gr.Error(html.escape(str(error)), print_exception=False) from None


def _bot_page(service: Service) -> None:
    is_editable = len(service.kb()) <= _EDITABLE_FACTS
    history = gr.State([])
    with gr.Row():
        with gr.Column():
            chat = _chat()
            text = gr.Textbox(label="You", submit_btn=True, autofocus=True)
            restart = gr.Button("New conversation")
        with gr.Column():
            scores = _table("Fact scores", ["used", "score", *Fact._fields], elem_id="scores", max_height=260)
            kb = _table(
                "Knowledge base (edits stay on this page)",
                Fact._fields,
                value=lambda: [list(fact) for fact in service.kb().facts[: _EDITABLE_FACTS * is_editable]],
                interactive=True,
                visible=is_editable,
                elem_id="kb",
                max_height=300,
            )

    async def answer(said: str, messages: Messages, rows: list[list[Any]]) -> tuple[Any, ...]:
        cells = ([str("" if cell is None else cell).strip() for cell in row[:3]] for row in rows)
        facts = [Fact(*row).to_dict() for row in cells if len(row) == 3 and all(row)] if is_editable else None
        messages = [*messages, {"role": "user", "content": said}]
        result = await _ask(service.respond, RespondRequest, messages=messages, kb=facts)
        messages.append({"role": "assistant", "content": result["response"]})
        ranked = [
            [mark, f"{fact['score']:.2f}", *Fact.from_dict(fact)]
            for mark, name in (("✓", "facts"), ("", "candidates"))
            for fact in result[name]
        ]
        return "", messages, _shown(messages), ranked

    text.submit(answer, [text, history, kb], [text, history, chat, scores])
    gr.on([restart.click, chat.clear], lambda: ([], [], []), None, [history, chat, scores])


def _tracker_page(service: Service) -> None:
    history = gr.State([])
    with gr.Row():
        with gr.Column():
            chat = _chat()
            agent = gr.Textbox(label="What the agent has just said, if anything")
            text = gr.Textbox(label="You", submit_btn=True, autofocus=True)
            audio = gr.Audio(label="Or speak", sources=["microphone", "upload"], type="filepath", editable=False)
            restart = gr.Button("New conversation")
        with gr.Column():
            heard, corrected = (gr.Textbox(label=label, interactive=False) for label in ("Heard", "Corrected"))
            state = _table("State", ["slot", "value"], elem_id="state")
            repairs = _table("Repairs", ["slot", "before", "after", "reason"])

    async def track(prompt: str, messages: Messages, **said: Any) -> tuple[Any, ...]:
        messages = [*messages, {"role": "assistant", "content": prompt}] if messages or prompt else []
        result = await _ask(service.track, TrackRequest, messages=[*messages, {"role": "user", **said}])
        messages.append({"role": "user", "content": result["heard"]})
        values = [list(item) for item in (result["state"] | result.get("intents", {})).items()]
        made = [list(repair.values()) for repair in result["repairs"]]
        return "", "", None, messages, _shown(messages), result["heard"], result["corrected"], values, made

    async def typed(said: str, prompt: str, messages: Messages) -> tuple[Any, ...]:
        return await track(prompt, messages, content=said)

    async def spoken(path: str | None, prompt: str, messages: Messages) -> Any:
        if not path:
            return gr.skip()
        recording = base64.b64encode(Path(path).read_bytes())
        Path(path).unlink()
        return await track(prompt, messages, audio=recording)

    outputs = [text, agent, audio, history, chat, heard, corrected, state, repairs]
    text.submit(typed, [text, agent, history], outputs)
    gr.on([audio.stop_recording, audio.upload], spoken, [audio, agent, history], outputs)
    gr.on([restart.click, chat.clear], lambda: ("", "", None, [], [], "", "", [], []), None, outputs)


def mount_page(app: FastAPI, service: Service) -> FastAPI:
    with gr.Blocks(title="krtod", analytics_enabled=False) as page:
        gr.Markdown("## krtod")
        (_bot_page if service.pipeline.task == DIALOG_TASK else _tracker_page)(service)
    page.queue(api_open=False, max_size=_WAITING_VISITORS, default_concurrency_limit=None)
    # Gradio's own themes fetch their fonts from the internet.
    theme = gr.themes.Default(font=["system-ui", "sans-serif"], font_mono=["system-ui", "sans-serif"])
    closed = {"ssr_mode": False, "enable_monitoring": False, "mcp_server": False, "run_history": False}
    return gr.mount_gradio_app(app, page, "/", theme=theme, footer_links=[], max_file_size=MAX_BODY_BYTES, **closed)
