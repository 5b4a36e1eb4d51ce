# Write one folder that scores new recordings with no network: weights, preprocessing and a
# model card. It has no ids or paths.
#
#   dementia-lightning export run=runs/grid output=bundle
defaults:
  - quiet
  - _self_

run: ???               # a run, or a sweep for its best model
output: bundle
allow_changed_code: false  # go on if the run's code has been edited since it was trained
decision:              # an operating point; by default that of the sweep's latest train command
  sensitivity: null    # the share of cases to find, such as 0.9
  prevalence: null     # the share of cases where it will be used
