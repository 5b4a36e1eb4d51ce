# @package _global_
# Four small configurations, for a first look.
output: runs/demo
epoch_samples: all
data:
  segments: 8
  image_size: 64
  clip_seconds: 30
  batch_size: 16
protocol:
  folds: 3
trainer:
  max_epochs: 4
hydra:
  sweeper:
    params:
      model.activation: relu,swish
      optimizer: adam,ranger
