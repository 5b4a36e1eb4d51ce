# Look at a cohort before hours are spent on it: one page, which shows people and their ids.
# It takes train's data keys and experiments.
#
#   dementia-lightning check data=mmse data.manifest=cohort/manifest.csv output=checks
defaults:
  - train
  - _self_

output: checks         # a folder for check.html
