# @package _global_
# Lee et al.'s 27 configurations, under cross-validation.
output: runs/mcnn_grid
hydra:
  sweeper:
    params:
      model.backbone: resnet18,resnet34,resnet50
      model.activation: relu,swish,mish
      optimizer: sgd,adam,ranger
