"""Knowledge-retrieval dialog (JSA-KRTOD) and spoken dialog state tracking (D3ST) on transformers.

Importing the package registers its models with `AutoModel` and `AutoProcessor`, and its tasks with `pipeline`.
"""

from transformers import AutoConfig, AutoModel, AutoProcessor
from transformers.pipelines import PIPELINE_REGISTRY

from .configuration_krtod import KRTODConfig, KRTODGeneratorConfig, KRTODRetrieverConfig
from .errors import InputError
from .knowledge import Fact, KnowledgeBase
from .modeling_generator import KRTODGenerator
from .modeling_krtod import KRTODModel
from .modeling_retriever import KRTODRetriever
from .pipeline_dialog import KnowledgeDialogPipeline
from .processing_krtod import KRTODProcessor, Latent

__all__ = [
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
]

_MODELS = {
    KRTODProcessor: (KRTODRetriever, KRTODGenerator, KRTODModel),
}

for _processor, _models in _MODELS.items():
    for _model in _models:
        AutoConfig.register(_model.config_class.model_type, _model.config_class)
        AutoModel.register(_model.config_class, _model)
        AutoProcessor.register(_model.config_class, _processor)
        for _task, _pipeline in _model.pipelines.items():
            PIPELINE_REGISTRY.register_pipeline(_task, pipeline_class=_pipeline, pt_model=AutoModel)
