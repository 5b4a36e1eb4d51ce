# Choose by cv, then score another site or manifest once.
_target_: dementia_lightning.cohort.splits.External
site: null
manifest: null
root: null
folds: 5
repeats: 1
seed: 0
validation: 0.2
