# A baseline: the columns in data.covariates alone.
_target_: dementia_lightning.models.Covariates
_partial_: true
