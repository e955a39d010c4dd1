"""The settings of a JSA-KRTOD run."""

from dataclasses import dataclass

from .arguments import RecipeArguments, setting

__all__ = ["JSAArguments"]

METHODS = ("jsa", "pseudo_label", "labelled_only")


@dataclass
class JSAArguments(RecipeArguments):
    """`num_train_epochs` and `learning_rate` are those of supervised pre-training. `max_steps` sets every stage."""

    unlabelled_file: str | None = setting(None, "Dialogs without labels. The training file may hold some as well.")
    kb_file: str | None = setting(None, "A knowledge base for the dialogs that have none of their own.")
    derive_facts: bool = setting(False, "Label turns that have a KB but no facts from their responses.")
    labelled_share: float = setting(1.0, "Keep the labels of this share of the labelled dialogs, and hide the rest.")
    unlabelled_kb: bool = setting(False, "Whether the dialogs whose labels are hidden keep their KB.")
    unlabelled_ratio: float | None = setting(None, "Use this many unlabelled dialogs a labelled one. Default: all.")

    retriever_name_or_path: str = setting("cross-encoder/ms-marco-MiniLM-L6-v2", "A BERT-style encoder.")
    retriever_layout: str | None = setting(None, "packed (wherever the encoder allows it), or the paper's pair.")
    generator_name_or_path: str = setting("distilbert/distilgpt2", "A causal language model.")
    choose_facts: str = setting(
        "retrieved",
        "With all, the generator reads the whole KB and no retriever is trained.",
        choices=("retrieved", "all"),
    )
    fallback_response: str | None = setting(None, "What the bot says when it finds no grounded response.")
    with_inference_model: bool = setting(True, "Without one, training is faster but can use labelled dialogs only.")
    max_retriever_tokens: int = setting(128, "How much of the latest context the retriever reads.")

    retriever_epochs: float = setting(4.0, "Passes of the retriever over the labelled dialogs.")
    retriever_learning_rate: float = setting(2e-4, "The retriever's peak learning rate.")
    retriever_batch_size: int | None = setting(None, "Dialogs a device for the retriever, if it differs.")
    retriever_negatives: int = setting(16, "About how many of a turn's other facts each step contrasts it with.")
    recall_weight: float = setting(1.0, "The beta of the F-score for which the retriever's threshold is tuned.")
    rescorer_epochs: float = setting(24.0, "Passes of the rescorer, which compares the best facts. The paper has 0.")
    rescorer_learning_rate: float = setting(3e-3, "The rescorer's peak learning rate.")
    rescorer_batch_size: int = setting(16, "Dialogs a device for the rescorer.")
    rescored_facts: int = setting(16, "How many of a turn's best facts the rescorer compares.")

    per_device_train_batch_size: int = setting(4, "Dialogs a device in each step.")
    learning_rate: float = setting(2e-4, "The peak learning rate of supervised pre-training.")
    retrieved_share: float = setting(0.5, "The share of labelled dialogs also shown the facts that are retrieved.")
    metric_for_best_model: str | None = setting(
        None, "The score that picks a checkpoint. Default: combined, else bleu."
    )

    method: str = setting("jsa", "How the last stage treats unlabelled dialogs.", choices=METHODS)
    jsa_epochs: float = setting(2.0, "Passes of the last stage over the labelled and unlabelled dialogs.")
    jsa_learning_rate: float = setting(1e-4, "The last stage's peak learning rate.")
    fact_prior: bool = setting(True, "Where the KB is unknown, weigh facts by a learned prior too. The paper has none.")
    num_proposals: int = setting(2, "Proposals for a turn at each visit. The paper has 1.")

    def __post_init__(self) -> None:
        self.require("above 0 and at most 1", lambda value: 0 < value <= 1, "labelled_share")
        self.require("from 0 to 1", lambda value: 0 <= value <= 1, "retrieved_share")
        self.require(
            "at least 1", lambda value: value >= 1, "num_proposals", "retriever_negatives", "retriever_batch_size"
        )
        self.require("at least 1", lambda value: value >= 1, "rescorer_batch_size", "rescored_facts")
        self.require("0 or more", lambda value: value >= 0, "rescorer_epochs")
        self.require("at least 8", lambda value: value >= 8, "max_retriever_tokens")
        self.require("0 or more", lambda value: value >= 0, "unlabelled_ratio", "retriever_epochs", "jsa_epochs")
        self.require(f"one of {', '.join(METHODS)}", METHODS.__contains__, "method")
        super().__post_init__()
