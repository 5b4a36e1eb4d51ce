# A baseline: age and sex alone.
_target_: dementia_lightning.models.Demographics
_partial_: true
