"""The LightningModules. They read views, and do not know how those were made."""

from dementia_lightning.models.baselines import Background, Covariates, Demographics, Metadata
from dementia_lightning.models.classifier import Classifier, load_model
from dementia_lightning.models.linear import Linear
from dementia_lightning.models.mcnn import MCNN
from dementia_lightning.models.resnet50 import ResNet50
from dementia_lightning.models.shallow import Shallow
from dementia_lightning.models.svm import SVM
from dementia_lightning.models.vgg16 import VGG16

__all__ = [
    "MCNN",
    "SVM",
    "VGG16",
    "Background",
    "Classifier",
    "Covariates",
    "Demographics",
    "Linear",
    "Metadata",
    "ResNet50",
    "Shallow",
    "load_model",
]
