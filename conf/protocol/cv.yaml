# Stratified folds of participants.
_target_: dementia_lightning.cohort.splits.CrossValidation
folds: 5
repeats: 1
seed: 0
validation: 0.2        # of the training participants, set aside if a callback watches val_loss
