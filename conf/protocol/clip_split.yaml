# Liang et al.'s split, with one person's clips on both sides. Optimistic.
_target_: dementia_lightning.cohort.splits.ClipSplit
test: 0.2              # the share of samples
heldout: 0.0           # the share of participants kept out of both sides
repeats: 1
seed: 0
