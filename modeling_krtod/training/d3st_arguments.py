"""The settings of a Spoken D3ST run."""

from dataclasses import dataclass

from ..spoken_forms import TIME_FORMATS
from .arguments import RecipeArguments, setting

__all__ = ["D3STArguments"]


@dataclass
class D3STArguments(RecipeArguments):
    """The defaults are the paper's layout. `num_train_epochs` and `learning_rate` are the tracker's."""

    output_dir: str = setting("runs/d3st", "Where the run is kept. Running the same command again resumes it.")
    schema_file: str | None = setting(None, "The slots to track, in SGD's form or short YAML. Default: the corpus's.")
    names_file: str | None = setting(None, "A table of valid names, a column for each slot. Default: the corpus's.")
    speech_file: str | None = setting(None, "Dialogs for the corrector, as from `krtod speak`. Default: the tracker's.")

    tracker_name_or_path: str = setting("google/flan-t5-small", "A T5 or FLAN-T5.")
    describe_slots: bool = setting(True, "Prompt with indexed descriptions. Otherwise the answer names the slots.")
    predict_changes: bool = setting(False, "Show the state so far, and predict only what changed.")
    history_turns: int | None = setting(None, "Exchanges read before the last. Default: all that fit.")
    alternative_words: int = setting(0, "How many words of the recogniser's other hypotheses the tracker reads.")
    read_confidences: bool = setting(False, "Tell the tracker which words the recogniser doubts.")
    max_input_tokens: int = setting(1024, "Past this, a dialog loses its oldest turns.")
    name_similarity: float | None = setting(0.85, "The Levenshtein ratio from which a misheard name is repaired.")
    only_listed_names: bool = setting(False, "The name lists are complete: ignore a value that matches no name.")
    time_format: str | None = setting(None, "The form of times in a state. Default: as said.", choices=TIME_FORMATS)

    tracker_examples: int | None = setting(None, "Train on this many turns, instead of num_train_epochs.")
    random_order: bool = setting(True, "Shuffle the slots of each target.")
    shuffle_indices: bool = setting(False, "Draw new slot indices and option letters for each example.")
    unchanged_share: float = setting(1.0, "The share that is trained on of the turns that change no slot.")
    balance_services: bool = setting(False, "Repeat the dialogs that have a rare service, up to four times.")
    replace_values: bool = setting(
        False, "Swap names and times: afresh each epoch, and once in the validation dialogs."
    )
    invented_share: float = setting(0.5, "The share of swapped-in proper names that are made up; more for short lists.")
    kept_share: float = setting(0.3, "The share of names that a training dialog keeps when the others are swapped.")

    corrector_name_or_path: str | None = setting(None, "A T5 or FLAN-T5. Default: no corrector.")
    num_hypotheses: int = setting(1, "How many of the recogniser's hypotheses the corrector reads.")
    corrector_epochs: float = setting(3.0, "Passes of the corrector over the turns that have a transcript.")
    corrector_examples: int | None = setting(None, "Train on this many turns, instead of corrector_epochs.")
    corrector_learning_rate: float = setting(3e-3, "The corrector's peak learning rate.")
    corrector_batch_size: int = setting(16, "Turns in one of the corrector's batches.")
    max_changed_share: float = setting(0.01, "The share of right validation sentences that the corrector may change.")

    learning_rate: float = setting(3e-3, "The tracker's peak learning rate.")
    relative_learning_rate: bool = setting(True, "Scale each weight's learning rate by its size, as Adafactor does.")

    def __post_init__(self) -> None:
        counts = (
            "tracker_examples",
            "corrector_examples",
            "corrector_batch_size",
            "num_hypotheses",
            "max_input_tokens",
        )
        self.require("at least 1", lambda value: value >= 1, *counts)
        self.require("0 or more", lambda value: value >= 0, "history_turns", "alternative_words", "corrector_epochs")
        shares = ("unchanged_share", "invented_share", "kept_share", "max_changed_share")
        self.require("from 0 to 1", lambda value: 0 <= value <= 1, *shares)
        super().__post_init__()
