# Signers' videos or keypoints (Liang et al.).
defaults:
  - _cohort
  - _self_

_target_: dementia_lightning.data.BSLDataModule
clip_seconds: 240
coordinates: body      # body, pixels
elbow: horizontal      # horizontal, full
