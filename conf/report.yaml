# Write a sweep's leaderboard, comparison and report again, from its run folders.
#
#   dementia-lightning report output=runs/grid
defaults:
  - quiet
  - _self_

output: runs/sweep     # a sweep, a folder of sweeps, or a list such as [runs/a,runs/b]
decision:              # an operating point; by default that of the sweep's latest train command
  sensitivity: null    # the share of cases to find, such as 0.9
  prevalence: null     # the share of cases where it will be used
