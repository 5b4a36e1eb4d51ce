# Your own features: the manifest's columns, or a CSV, XLSX or .npy file for each row.
defaults:
  - _cohort
  - _self_

_target_: dementia_lightning.data.TableDataModule
features: null         # names or globs, such as 'smile_*' or '[-MMSE]' for all but one
