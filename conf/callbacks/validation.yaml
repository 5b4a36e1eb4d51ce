# Curves of val_loss and val_auroc, from participants set aside from the training fold.
validation:
  _target_: dementia_lightning.experiment.callbacks.ValidationAuroc
