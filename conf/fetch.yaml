# Download every pretrained model, for machines that have no internet.
#
#   dementia-lightning fetch backbones=[resnet18,convnext_tiny] output=models
defaults:
  - quiet
  - _self_

backbones: [resnet18, resnet34, resnet50, vgg16]
output: null           # also copy them to a folder, to name in DEMENTIA_LIGHTNING_MODELS
