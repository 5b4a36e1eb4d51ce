# @package _global_
# Every model on signing, under cross-validation.
defaults:
  - override /data: bsl
  - _self_

output: runs/bsl_grid
protocol:
  repeats: 3           # with one, the split alone can move an AUROC by 0.3
hydra:
  sweeper:
    params:
      model: vgg16,resnet50,shallow,svm,mcnn
