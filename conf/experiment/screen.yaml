# @package _global_
# A first answer in minutes, for any data: linear on all views together and on each alone.
defaults:
  - override /model: linear
  - _self_

output: runs/screen
protocol:
  repeats: 5
hydra:
  sweeper:
    params:
      model.views: all,each
