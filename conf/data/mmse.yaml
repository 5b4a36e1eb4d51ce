# Face video (Lee et al.).
defaults:
  - _cohort
  - _self_

_target_: dementia_lightning.data.MMSEDataModule
segments: 100          # of 10 frames at 5 a second, from each recording
positive_segments: null  # train on this many from each positive recording
image_size: 224
crop: face             # face, none
flow_device: cpu       # cpu, cuda
