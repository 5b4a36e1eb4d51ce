# A GPU, or else an error.
defaults:
  - default
  - _self_

accelerator: gpu
