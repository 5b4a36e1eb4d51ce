# A metrics.csv in each fold's folder.
csv:
  _target_: lightning.pytorch.loggers.CSVLogger
  name: ""
  version: ""
