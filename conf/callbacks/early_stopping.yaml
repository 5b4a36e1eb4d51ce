# Watches participants set aside from the training fold, and keeps the best epoch's weights.
early_stopping:
  _target_: dementia_lightning.experiment.callbacks.StopAtBest
  monitor: val_loss
  patience: 15
