"""Call logs: a table with one utterance a row, as help desks export them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from modeling_krtod.dialog import speaker_role, turns_from_messages
from modeling_krtod.errors import InputError
from modeling_krtod.tables import Table

from .store import Located

_CONVERSATIONS = ("dialog", "dialogue", "conversation", "conv", "call", "chat", "session", "ticket", "thread", "case")
# For each column, groups of names that it may go by. A later group counts only if no earlier one is there.
COLUMN_NAMES = {
    "id": [[name + end for name in _CONVERSATIONS for end in ("id", "", "no", "number", "#")], ["id"]],
    "speaker": [
        ["speaker", "role", "speaker role", "speaker type", "author type"],
        ["sender", "author", "from", "who"],
    ],
    "text": [["text", "utterance", "message", "content", "message text"], ["body", "transcript", "comment"]],
    "order": [["turn", "turn id", "turn index", "turn number", "sequence"], ["timestamp", "created at", "sent at"]],
}


def _moment(cell: str) -> float:
    return int(cell) if cell.isdecimal() else datetime.fromisoformat(cell).timestamp()


@dataclass(frozen=True)
class CallLog:
    """How to read a call log. What is left out is found from the header and from common speaker names."""

    id_column: str | None = None
    speaker_column: str | None = None
    text_column: str | None = None
    user_speakers: str | Sequence[str] = ()
    agent_speakers: str | Sequence[str] = ()

    def _column(self, table: Table, kind: str) -> str:
        option = f"{kind}_column"
        if chosen := getattr(self, option):
            return table.column(chosen, option)
        found = next(filter(None, map(table.find_column, COLUMN_NAMES[kind])), [])
        if len(found) != 1:
            meaning = "the dialog's id" if kind == "id" else f"the {kind}"
            raise InputError(
                f"{table.source}: cannot tell which of the columns {found or table.columns} holds {meaning}. "
                f"Name it with the `{option}` option (--{option})."
            )
        return found[0]

    def _roles(self, places: dict[str, str]) -> dict[str, str | None]:
        """The role of each speaker in `places`. `None` marks the help desk's own notices."""
        users, agents = (
            {name.strip().casefold() for name in (names.split(",") if isinstance(names, str) else names)}
            for names in (self.user_speakers, self.agent_speakers)
        )
        # Once one side is named, unknown speakers are the other side: agents often go by their own names.
        others = None if bool(users) == bool(agents) else "assistant" if users else "user"
        roles: dict[str, str | None] = {}
        for speaker in places:
            name, words = speaker.casefold(), set(map(speaker_role, re.findall(r"[^\W\d_]+", speaker))) - {None}
            common = speaker_role(speaker) or (words.pop() if len(words) == 1 else None)
            notice = name in ("system", "sys")
            roles[speaker] = "user" if name in users else "assistant" if name in agents else common
            roles[speaker] = roles[speaker] or (None if notice else others)
            if not roles[speaker] and not notice:
                raise InputError(
                    f"{places[speaker]}: cannot tell whether {speaker!r} is the user or the agent (the speakers are "
                    f"{list(places)[:10]}). Say so with the `user_speakers` or `agent_speakers` option "
                    "(--user_speakers, --agent_speakers)."
                )
        # In research corpora the agent is called "system".
        return roles if "assistant" in roles.values() else {name: role or "assistant" for name, role in roles.items()}

    def read(self, table: Table, notes: Counter[str]) -> Iterator[Located]:
        if not table.columns:
            return
        id_column, speaker_column, text_column = (self._column(table, kind) for kind in ("id", "speaker", "text"))
        order_column = next((column for names in COLUMN_NAMES["order"] for column in table.find_column(names)), "")
        notes["title rows skipped above the header"] += table.title_rows
        # Dialogs may be interleaved, so none is complete before the last row.
        utterances: dict[str, list[tuple[str, str, str]]] = defaultdict(list)
        dialog_places: dict[str, str] = {}
        speaker_places: dict[str, str] = {}
        for where, cells in table.rows:
            if not cells[text_column]:
                notes["rows skipped for having no text"] += 1
                continue
            for column in (id_column, speaker_column):
                if not cells[column]:
                    raise InputError(f"{where}: {column!r} is empty. Fill it in on every row.")
            dialog_places.setdefault(cells[id_column], where)
            speaker_places.setdefault(cells[speaker_column], where)
            utterances[cells[id_column]].append(
                (cells[speaker_column], cells[text_column], cells.get(order_column, ""))
            )
        roles = self._roles(speaker_places)
        for name, where in dialog_places.items():
            rows = utterances.pop(name)
            try:
                rows = sorted(rows, key=lambda row: _moment(row[2])) if order_column else rows
            except ValueError:
                notes[f"dialogs left in the file's order, as {order_column!r} is neither a number nor ISO time"] += 1
            messages: list[dict[str, Any]] = [
                {"role": roles[who], "content": text} for who, text, _ in rows if roles[who]
            ]
            notes["rows skipped as system notices"] += len(rows) - len(messages)
            if messages:
                yield where, {"id": name, "turns": turns_from_messages(messages, where)}
