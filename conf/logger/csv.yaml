# A metrics.csv in each fold's folder.
_target_: lightning.pytorch.loggers.CSVLogger
name: ""
version: ""
