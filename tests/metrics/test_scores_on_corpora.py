import re
from itertools import islice
from pathlib import Path

import pytest
from scoring_examples import CEILINGS

from datasets_scripts import CORPORA, corpus_splits, load_dialogs
from modeling_krtod.metrics import score_dialogs

MANUAL = (Path(__file__).parents[2] / "docs" / "scores.md").read_text(encoding="utf-8")


def as_prediction(dialog):
    """A perfect corrector writes the transcript."""
    return {**dialog, "turns": [{**turn, "corrected": turn.get("transcript")} for turn in dialog["turns"]]}


@pytest.mark.parametrize("corpus", CORPORA)
def test_gold_scores_each_ceiling(corpus, data_dir):
    gold = list(islice(load_dialogs(corpus, corpus_splits(corpus)[-1], data_dir), 150))
    scores = score_dialogs(map(as_prediction, gold), gold)
    of_the_system = {name: score for name, score in scores.items() if not name.startswith("asr_")}
    assert of_the_system
    assert of_the_system == pytest.approx({name: CEILINGS[name] for name in of_the_system})


@pytest.mark.usefixtures("data_dir")
@pytest.mark.parametrize(
    "snippet", re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL), ids=["baselines", "evaluate"]
)
def test_the_manuals_code_prints_the_manuals_figures(snippet, capsys):
    exec(snippet, {})
    printed = capsys.readouterr().out
    assert printed
    assert printed in MANUAL
