"""Knowledge-retrieval dialog (JSA-KRTOD) and spoken dialog state tracking (D3ST) on transformers.

Importing the package registers its models with `AutoModel` and `AutoProcessor`, and its tasks with `pipeline`.
"""

from transformers import AutoConfig, AutoModel, AutoProcessor
from transformers.pipelines import PIPELINE_REGISTRY

from .configuration_d3st import ASRCorrectorConfig, D3STConfig, SpokenD3STConfig
from .configuration_krtod import KRTODConfig, KRTODGeneratorConfig, KRTODRetrieverConfig
from .errors import InputError
from .knowledge import Fact, KnowledgeBase
from .modeling_corrector import ASRCorrector
from .modeling_generator import KRTODGenerator
from .modeling_krtod import KRTODModel
from .modeling_retriever import KRTODRetriever
from .modeling_spoken_d3st import SpokenD3STModel
from .modeling_tracker import D3STTracker
from .pipeline_dialog import KnowledgeDialogPipeline
from .pipeline_tracking import DialogStateTrackingPipeline
from .pretrained import PortableModel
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

_MODELS: dict[type, tuple[type[PortableModel], ...]] = {
    KRTODProcessor: (KRTODRetriever, KRTODGenerator, KRTODModel),
    D3STProcessor: (D3STTracker, ASRCorrector, SpokenD3STModel),
}

for _processor, _models in _MODELS.items():
    for _model in _models:
        AutoConfig.register(_model.config_class.model_type, _model.config_class)
        AutoModel.register(_model.config_class, _model)
        AutoProcessor.register(_model.config_class, _processor)
for _task, _pipeline in (KRTODModel.pipelines | SpokenD3STModel.pipelines).items():
    PIPELINE_REGISTRY.register_pipeline(_task, pipeline_class=_pipeline, pt_model=AutoModel)
