"""The `knowledge-dialog` pipeline."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from transformers import Pipeline

from .answering import Query, Ranking, known_facts, rank, select
from .dialog import Dialog, Turn, turns_from_messages
from .errors import InputError
from .fact_choosers import CHOOSERS, FactChooser
from .knowledge import Fact, KnowledgeBase
from .passages import matching_passage
from .prepared_weights import weights_stamp
from .replying import Replier, Reply

__all__ = ["DIALOG_TASK", "KnowledgeDialogPipeline"]

DIALOG_TASK = "knowledge-dialog"
_BATCH_SIZE = 32
_LATENT_TOKENS_AT_ONCE = 32_768
_RUNNERS_UP = 5
# Live conversations find their earlier turns already encoded, up to this many tokens in all.
_CACHED_TOKENS = 4096
_OPTIONS = ("threshold", "grounded", "fallback", "choose_facts")


class KnowledgeDialogPipeline(Pipeline):
    """Answers a conversation's last message from a knowledge base. A list of conversations gives a list of answers.

    ```python
    bot = pipeline("knowledge-dialog", model="runs/demo/model", trust_remote_code=True)
    bot([{"role": "user", "content": "how much is plus twenty"}], kb="plans.csv")
    ```

    Args:
        kb: A file, a `KnowledgeBase` or a list of facts.
        threshold: The probability from which a fact is selected, instead of the model's own.
        grounded: `False` lets a response state values that neither its facts nor the conversation support.
        fallback: The response when no grounded one is found, instead of the model's own.
        choose_facts: "retrieved", "all", "gold" or a `FactChooser`, instead of the model's own way.
    """

    _load_processor = True
    _load_tokenizer = _load_image_processor = _load_video_processor = _load_feature_extractor = False

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._lock = threading.Lock()
        self._replier = Replier(self.model.generator, self.processor)
        self._replier_weights: list[Any] = []

    def __call__(self, inputs: Any, batch_size: int | None = None, **kwargs: Any) -> Any:
        # The base class pads each conversation to a row of its own; here a batch is packed instead.
        reading, answering, _ = self._sanitize_parameters(**kwargs)
        inputs = [{"role": "user", "content": inputs}] if isinstance(inputs, str) else list(inputs)
        single = not inputs or isinstance(inputs[0], dict)
        kb = KnowledgeBase.coerce((self._preprocess_params | reading).get("kb"))
        queries = (self.preprocess(messages, kb) for messages in ([inputs] if single else inputs))
        results: list[dict[str, Any]] = []
        while batch := list(islice(queries, batch_size or self._batch_size or _BATCH_SIZE)):
            results += self.run_batch(batch, **answering)
        return results[0] if single else results

    def run_batch(self, queries: Sequence[Query], **options: Any) -> list[dict[str, Any]]:
        """The answers to what `preprocess` gave for some live conversations, each with its own KB."""
        with self._lock:
            return list(
                map(self.postprocess, self._forward(queries, self._live_replier(), **self._forward_params | options))
            )

    def _sanitize_parameters(self, kb: Any = None, **options: Any) -> tuple[dict[str, Any], ...]:
        if unknown := sorted(options.keys() - set(_OPTIONS)):
            raise InputError(f"The bot has no option {unknown[0]!r}. It takes kb, {', '.join(_OPTIONS)}.")
        return (
            {} if kb is None else {"kb": kb},
            {name: value for name, value in options.items() if value is not None},
            {},
        )

    def preprocess(self, messages: Any, kb: Iterable[Fact] = ()) -> Query:
        turns = turns_from_messages([{"role": "user", "content": messages}] if isinstance(messages, str) else messages)
        if not turns or "system" in turns[-1]:
            raise InputError("There is nothing to answer: a conversation must end with a message from the user.")
        return Query(turns, len(turns) - 1, list(kb))

    def _forward(
        self,
        queries: Sequence[Query],
        replier: Replier | None = None,
        threshold: float | None = None,
        grounded: bool = True,
        fallback: str | None = None,
        choose_facts: str | FactChooser | None = None,
    ) -> list[Turn]:
        rankings = self._rank(queries, choose_facts or self.model.config.choose_facts)
        threshold = self.model.retriever.config.threshold if threshold is None else threshold
        selections = [
            {fact: ranking[fact] for fact in select(self.processor, ranking, threshold)}
            or matching_passage(query.history[-1]["user"], ranking)
            for query, ranking in zip(queries, rankings, strict=True)
        ]
        replier = replier or Replier(self.model.generator, self.processor)
        replies = replier(list(zip(queries, map(list, selections), strict=True)), grounded)
        fallback = self.model.config.fallback_response if fallback is None else fallback
        return [
            _scored_facts(ranking, facts) | _reply_fields(reply, fallback if grounded else None)
            for ranking, facts, reply in zip(rankings, selections, replies, strict=True)
        ]

    def _rank(self, queries: Sequence[Query], way: str | FactChooser) -> list[Ranking]:
        if isinstance(way, str) and way not in CHOOSERS:
            raise InputError(f"`choose_facts` is {way!r}; choose from {', '.join(CHOOSERS)}.")
        chooser = CHOOSERS[way] if isinstance(way, str) else way
        return chooser(queries) if chooser else rank(self.model.retriever, self.processor, queries)

    def postprocess(self, answer: Turn) -> dict[str, Any]:
        return {"response": answer["system"]} | {name: value for name, value in answer.items() if name != "system"}

    def _live_replier(self) -> Replier:
        """That of earlier calls, unless its cache is full, a call broke off, or the weights have changed since."""
        tree, weights = self._replier.tree, weights_stamp(self.model.generator)
        if len(tree) > _CACHED_TOKENS or tree.has_new_nodes or weights != self._replier_weights:
            self._replier = Replier(self.model.generator, self.processor, phrases=self._replier.phrases)
            self._replier_weights = weights
        return self._replier

    def predict(self, dialogs: Iterable[Dialog], kb: Any = None, **options: Any) -> Iterator[Dialog]:
        """Answer every turn of each dialog, given the true history before it. `kb` replaces the dialogs' own."""
        options = self._forward_params | self._sanitize_parameters(**options)[1]
        shared = None if kb is None else KnowledgeBase.coerce(kb).facts
        size = min(4 * _BATCH_SIZE, _LATENT_TOKENS_AT_ONCE // self.processor.max_latent_tokens)
        dialogs = iter(dialogs)
        while batch := list(islice(dialogs, _BATCH_SIZE)):
            queries = [
                Query(dialog["turns"], index, known_facts(dialog, index) or [] if shared is None else shared)
                for dialog in batch
                for index in range(len(dialog["turns"]))
            ]
            answers = (
                answer
                for start in range(0, len(queries), size)
                for answer in self._forward(queries[start : start + size], **options)
            )
            for dialog in batch:
                turns = [{"user": turn["user"]} | next(answers) for turn in dialog["turns"]]
                yield {key: dialog[key] for key in ["id"] if key in dialog} | {"turns": turns}


def _scored_facts(ranking: Ranking, selected: Ranking) -> Turn:
    runners_up = islice((item for item in ranking.items() if item[0] not in selected), _RUNNERS_UP)
    groups = {"facts": selected.items(), "candidates": runners_up}
    return {name: [fact.to_dict() | {"score": score} for fact, score in items] for name, items in groups.items()}


def _reply_fields(reply: Reply, fallback: str | None) -> Turn:
    if fallback is not None and not reply.is_grounded:
        return {"system": fallback, "acts": [], "values": [], "fell_back": True}
    values = [
        {"text": value.text, "supported": value.is_supported, "fact": value.fact and value.fact.to_dict()}
        for value in reply.values
    ]
    return {"system": reply.response, "acts": reply.acts, "values": values, "fell_back": False}
