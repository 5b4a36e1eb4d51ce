# Write a made-up cohort as real files, to try things on. It is never clinical evidence.
#
#   dementia-lightning synth data=mmse output=cohort participants=20 seconds=30 effect=1 seed=0
defaults:
  - quiet
  - data: mmse
  - _self_

data: ${hydra:runtime.choices.data}  # mmse for faces, speech for faces that speak, bsl for keypoints
output: cohort
participants: 20
positives: null        # how many are MCI; half by default
seconds: 30
effect: 1.0            # how much less the positive class moves and says; 0 is no difference
tremor: 0.0            # how far it shakes, in percent of a face's or the shoulders' width
confound: null         # age or resolution, to make that tell the labels apart
width: 320
height: 240
fps: null              # 10 for mmse, 15 for speech, 25 for bsl
seed: 0
prefix: S              # of the ids; give an external cohort another, and another seed
