"""Knowledge-retrieval dialog (JSA-KRTOD) and spoken dialog state tracking (D3ST) on transformers.

Importing the package registers its models with `AutoModel` and `AutoProcessor`, and its tasks with `pipeline`.
"""

import os

from .errors import InputError
from .knowledge import Fact, KnowledgeBase

# The commands that only read and score files set this, and so start without the seconds that torch takes to import.
if not os.environ.pop("_KRTOD_WITHOUT_MODELS", None):
    from . import registration  # noqa: F401
    from .configuration_d3st import ASRCorrectorConfig, D3STConfig, SpokenD3STConfig
    from .configuration_krtod import KRTODConfig, KRTODGeneratorConfig, KRTODRetrieverConfig
    from .modeling_corrector import ASRCorrector
    from .modeling_generator import KRTODGenerator
    from .modeling_krtod import KRTODModel
    from .modeling_retriever import KRTODRetriever
    from .modeling_spoken_d3st import SpokenD3STModel
    from .modeling_tracker import D3STTracker
    from .pipeline_dialog import KnowledgeDialogPipeline
    from .pipeline_tracking import DialogStateTrackingPipeline
    from .processing_d3st import D3STProcessor
    from .processing_krtod import KRTODProcessor, Latent
    from .repair import NameList
    from .schema import Schema

__all__ = [
    "ASRCorrector",
    "ASRCorrectorConfig",
    "D3STConfig",
    "D3STProcessor",
    "D3STTracker",
    "DialogStateTrackingPipeline",
    "Fact",
    "InputError",
    "KRTODConfig",
    "KRTODGenerator",
    "KRTODGeneratorConfig",
    "KRTODModel",
    "KRTODProcessor",
    "KRTODRetriever",
    "KRTODRetrieverConfig",
    "KnowledgeBase",
    "KnowledgeDialogPipeline",
    "Latent",
    "NameList",
    "Schema",
    "SpokenD3STConfig",
    "SpokenD3STModel",
]
