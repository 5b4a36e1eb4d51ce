# Face video (Lee et al.).
defaults:
  - _cohort
  - _self_

_target_: dementia_lightning.data.MMSEDataModule
segments: 100          # taken from each recording; a segment is 10 frames at 5 a second
positive_segments: null  # train on this many from each positive recording
image_size: 224
crop: face             # face, none
flow_device: cpu       # cpu, cuda
