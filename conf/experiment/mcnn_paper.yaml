# @package _global_
# The 27 by Lee et al.'s own procedure. Optimistic.
defaults:
  - mcnn_grid
  - override /protocol: holdout
  - _self_

output: runs/mcnn_paper
epoch_samples: all
data:
  positive_segments: 200
  crop: none
  balance: false
model:
  activation_scope: all
  flow_channels: sum
