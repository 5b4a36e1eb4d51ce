# @package _global_
# Every model on signing, under cross-validation.
defaults:
  - override /data: bsl
  - _self_

output: runs/bsl_grid
hydra:
  sweeper:
    params:
      model: vgg16,resnet50,shallow,svm,mcnn
