# @package _global_
# Liang et al.'s four models by their own procedure, for their Tables 1 to 3. Optimistic.
defaults:
  - override /data: bsl
  - override /protocol: clip_split
  - override /callbacks: early_stopping
  - _self_

output: runs/bsl_paper
_batch_size: {resnet50: 1}
data:
  coordinates: pixels
  balance: false
  batch_size: ${oc.select:_batch_size.${hydra:runtime.choices.model},3}
model:
  input: pixels
optimizer:
  lr: 0.001
protocol:
  heldout: 0.13
trainer:
  max_epochs: 100
hydra:
  sweeper:
    params:
      model: vgg16,resnet50,shallow,svm
