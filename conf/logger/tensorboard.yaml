# Live curves, settings and results in the sweep's tensorboard/. Several: logger=[wandb,tensorboard]
tensorboard:
  _target_: dementia_lightning.reporting.tensorboard_log.TensorBoardLogger
