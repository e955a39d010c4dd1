"""Facts and the knowledge base that holds them."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

__all__ = ["Fact", "KnowledgeBase"]


class Fact(NamedTuple):
    """One slot-value pair of an entity: the paper's sv."""

    entity: str
    slot: str
    value: str

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> "Fact":
        return cls(record["entity"], record["slot"], record["value"])

    def to_dict(self) -> dict[str, Any]:
        return self._asdict()


class KnowledgeBase:
    """Distinct facts, in the order in which they were given."""

    def __init__(self, facts: Iterable[Fact] = ()) -> None:
        self.facts = list(dict.fromkeys(facts))

    def __iter__(self) -> Iterator[Fact]:
        return iter(self.facts)

    def __len__(self) -> int:
        return len(self.facts)
