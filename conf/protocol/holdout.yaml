# Lee et al.'s one split of the participants. Optimistic.
_target_: dementia_lightning.cohort.splits.Holdout
folds: 5
repeats: 1
seed: 0
validation: 0.2
