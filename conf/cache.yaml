# Show the cache, trim it, or forget a participant whose consent is withdrawn.
#
#   dementia-lightning cache forget=012 data.manifest=cohort/manifest.csv
defaults:
  - quiet
  - cached
  - _self_

trim: false            # remove entries down to cache_limit_gb, frozen networks' outputs first
forget: null           # a participant's id; do this before you delete their recordings
data:                  # where to look that participant up
  manifest: null
  root: null
  columns: {}
