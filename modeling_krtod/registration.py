"""Importing this registers the models with `AutoModel` and `AutoProcessor`, and their tasks with `pipeline`."""

from transformers import AutoConfig, AutoModel, AutoProcessor
from transformers.pipelines import PIPELINE_REGISTRY

from .modeling_corrector import ASRCorrector
from .modeling_generator import KRTODGenerator
from .modeling_krtod import KRTODModel
from .modeling_retriever import KRTODRetriever
from .modeling_spoken_d3st import SpokenD3STModel
from .modeling_tracker import D3STTracker
from .pretrained import PortableModel
from .processing_d3st import D3STProcessor
from .processing_krtod import KRTODProcessor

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
