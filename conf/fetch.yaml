# Download every pretrained model, for machines that have no internet.
#
#   dementia-lightning fetch backbones=[resnet18,convnext_tiny] output=models
defaults:
  - quiet
  - _self_

backbones: [resnet18, resnet34, resnet50, vgg16]
voice_backbone: whisper-base  # this and the next only with the `speech` extra; null skips one
words_backbone: paraphrase-multilingual-MiniLM-L12-v2
output: null           # also copy them to a folder, to name in DEMENTIA_LIGHTNING_MODELS
