# Write a sweep's leaderboard, comparison and report again, from its run folders.
#
#   dementia-lightning report output=runs/grid
defaults:
  - quiet
  - _self_

output: runs/sweep     # a sweep, a folder of sweeps, or a list such as [runs/a,runs/b]
