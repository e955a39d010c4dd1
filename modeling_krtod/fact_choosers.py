"""The retriever's rivals in the paper's Table 1: other ways of choosing a turn's facts for the same generator."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from .answering import Query, Ranking
from .errors import InputError
from .knowledge import Fact
from .mentions import mention_key
from .shortlist import shortlist

__all__ = ["CHOOSERS", "FactChooser", "StateQuery"]

FactChooser = Callable[[Sequence[Query]], list[Ranking]]


def whole_kb(queries: Sequence[Query]) -> list[Ranking]:
    """KB-grounded: every fact, as far as the prompt has room."""
    return [dict.fromkeys(shortlist(query.facts, query.history), 1.0) for query in queries]


def gold_facts(queries: Sequence[Query]) -> list[Ranking]:
    """The labelled facts. Scores made with them are a ceiling, not a result."""
    turns = [query.history[-1] for query in queries]
    if not all("facts" in turn or "system" not in turn for turn in turns):
        raise InputError("Choosing the gold facts needs `facts` on every turn that has a response. Label them.")
    return [dict.fromkeys(map(Fact.from_dict, turn.get("facts", ())), 1.0) for turn in turns]


@dataclass
class StateQuery:
    """KB-query: the facts of the entities that have most of the state's values. `tracker` is a tracking pipeline."""

    tracker: Any

    def __call__(self, queries: Sequence[Query]) -> list[Ranking]:
        tracked = self.tracker.predict({"turns": query.history} for query in queries)
        rankings = []
        for query, dialog in zip(queries, tracked, strict=True):
            wanted = set(map(mention_key, dialog["turns"][-1]["state"].values()))
            held = {(fact.entity, mention_key(text)) for fact in query.facts for text in (fact.entity, fact.value)}
            matches = Counter(entity for entity, key in held if key in wanted)
            most = max(matches.values(), default=0)
            rankings.append({fact: 1.0 for fact in query.facts if matches[fact.entity] == most})
        return rankings


CHOOSERS: dict[str, FactChooser | None] = {"retrieved": None, "all": whole_kb, "gold": gold_facts}
"""`None` stands for the model's own retriever."""
