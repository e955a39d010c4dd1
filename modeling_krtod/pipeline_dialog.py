"""The `knowledge-dialog` pipeline."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from transformers import Pipeline

from .answering import Query, generate, known_facts, rank, select
from .dialog import Dialog, Turn, turns_from_messages
from .errors import InputError
from .knowledge import Fact, KnowledgeBase
from .packing import TokenTree
from .prepared_weights import weights_stamp

__all__ = ["KnowledgeDialogPipeline"]

_BATCH_SIZE = 32
_RUNNERS_UP = 5
# Live conversations find their earlier turns already encoded, up to this many tokens in all.
_CACHED_TOKENS = 4096


class KnowledgeDialogPipeline(Pipeline):
    """Answers a conversation's last message from a knowledge base.

    ```python
    bot = pipeline("knowledge-dialog", model="runs/demo/model", trust_remote_code=True)
    bot([{"role": "user", "content": "how much is plus twenty"}], kb="plans.csv")
    ```

    A list of conversations gives a list of answers. `kb` is a file, a `KnowledgeBase` or a list of facts, and
    `threshold` overrides the probability from which a fact is selected.
    """

    _load_processor = True
    _load_tokenizer = _load_image_processor = _load_video_processor = _load_feature_extractor = False

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._lock = threading.Lock()
        self._tree = TokenTree(cache=True)
        self._tree_weights: list[Any] = []

    def __call__(self, inputs: Any, batch_size: int | None = None, **kwargs: Any) -> Any:
        # The base class pads each conversation to a row of its own; here a batch is packed instead.
        reading, answering, _ = self._sanitize_parameters(**kwargs)
        reading, answering = self._preprocess_params | reading, self._forward_params | answering
        inputs = [{"role": "user", "content": inputs}] if isinstance(inputs, str) else list(inputs)
        single = not inputs or isinstance(inputs[0], dict)
        queries = (self.preprocess(messages, **reading) for messages in ([inputs] if single else inputs))
        answers: list[Turn] = []
        while batch := list(islice(queries, batch_size or self._batch_size or _BATCH_SIZE)):
            with self._lock:
                answers += self._forward(batch, self._live_tree(), **answering)
        results = [self.postprocess(answer) for answer in answers]
        return results[0] if single else results

    def _sanitize_parameters(self, kb: Any = None, threshold: float | None = None) -> tuple[dict[str, Any], ...]:
        reading = {} if kb is None else {"kb": KnowledgeBase.coerce(kb)}
        return reading, {} if threshold is None else {"threshold": threshold}, {}

    def preprocess(self, messages: Any, kb: Iterable[Fact] = ()) -> Query:
        turns = turns_from_messages([{"role": "user", "content": messages}] if isinstance(messages, str) else messages)
        if not turns or "system" in turns[-1]:
            raise InputError("There is nothing to answer: a conversation must end with a message from the user.")
        return Query(turns, len(turns) - 1, list(kb))

    def _forward(
        self, queries: Sequence[Query], tree: TokenTree | None = None, threshold: float | None = None
    ) -> list[Turn]:
        retriever, processor = self.model.retriever, self.processor
        rankings = rank(retriever, processor, queries)
        threshold = retriever.config.threshold if threshold is None else threshold
        selections = [select(processor, ranking, threshold) for ranking in rankings]
        contexts = [processor.contexts(query.turns[: query.turn + 1])[-1] for query in queries]
        replies = generate(self.model.generator, processor, zip(contexts, selections, strict=True), tree)
        answers = []
        for ranking, facts, (acts, response) in zip(rankings, selections, replies, strict=True):
            best = islice(ranking.items(), len(facts) + _RUNNERS_UP)
            scored = [fact.to_dict() | {"score": score} for fact, score in best]
            chosen, runners_up = scored[: len(facts)], scored[len(facts) :]
            answers.append({"system": response, "acts": acts, "facts": chosen, "candidates": runners_up})
        return answers

    def postprocess(self, answer: Turn) -> dict[str, Any]:
        return {"response": answer["system"], "acts": answer["acts"], "facts": answer["facts"]}

    def _live_tree(self) -> TokenTree:
        """The cache of earlier calls, unless it is full, a call broke off, or the weights have changed since."""
        weights = weights_stamp(self.model.generator)
        if len(self._tree) > _CACHED_TOKENS or self._tree.has_new_nodes or weights != self._tree_weights:
            self._tree, self._tree_weights = TokenTree(cache=True), weights
        return self._tree

    def predict(self, dialogs: Iterable[Dialog], kb: Any = None, threshold: float | None = None) -> Iterator[Dialog]:
        """Answer every turn of each dialog, given the true history before it. `kb` replaces the dialogs' own."""
        shared = None if kb is None else list(KnowledgeBase.coerce(kb))
        dialogs = iter(dialogs)
        while batch := list(islice(dialogs, _BATCH_SIZE)):
            queries = [
                Query(dialog["turns"], index, known_facts(dialog, index) or [] if shared is None else shared)
                for dialog in batch
                for index in range(len(dialog["turns"]))
            ]
            size = 4 * _BATCH_SIZE
            answers = (
                answer
                for start in range(0, len(queries), size)
                for answer in self._forward(queries[start : start + size], threshold=threshold)
            )
            for dialog in batch:
                turns = [{"user": turn["user"]} | next(answers) for turn in dialog["turns"]]
                yield {key: dialog[key] for key in ["id"] if key in dialog} | {"turns": turns}
