# Its warm-up and Lookahead shorten each step, so its rate is higher than Adam's.
_target_: dementia_lightning.models.ranger.Ranger
_partial_: true
lr: 0.002
weight_decay: 0.0
