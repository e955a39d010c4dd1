"""What a client may send. Everything is content: no field is ever read as the name of a file or a model."""

from typing import Annotated, Literal

from pydantic import Base64Bytes, BaseModel, ConfigDict, Field

__all__ = ["MAX_BODY_BYTES", "RespondRequest", "TrackRequest"]

MAX_BODY_BYTES = 8_000_000
MAX_MESSAGES = 400
MAX_CHARS = 10_000
MAX_FACTS = 5_000
MAX_LISTED = 100

Text = Annotated[str, Field(max_length=MAX_CHARS)]
Texts = Annotated[list[Text], Field(max_length=MAX_LISTED)]


class _Content(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Message(_Content):
    role: Literal["user", "assistant", "system"]
    content: Text


class SpokenMessage(Message):
    content: Text = ""
    audio: Base64Bytes | None = None
    hypotheses: Texts | None = None
    confidences: list[float] | None = Field(None, max_length=MAX_LISTED)


class KnownFact(_Content):
    entity: Text
    slot: Text
    value: Text


class RespondRequest(_Content):
    """Without `kb`, the server's own is used."""

    messages: list[Message] = Field(min_length=1, max_length=MAX_MESSAGES)
    kb: list[KnownFact] | None = Field(None, max_length=MAX_FACTS)
    threshold: float | None = Field(None, ge=0, le=1)


class TrackRequest(_Content):
    messages: list[SpokenMessage] = Field(min_length=1, max_length=MAX_MESSAGES)
    services: Texts | None = None
