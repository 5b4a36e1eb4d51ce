# Write a sweep's leaderboard, comparison and report again, from its run folders.
#
#   dementia-lightning report output=runs/grid
output: runs/sweep     # the sweep's folder
