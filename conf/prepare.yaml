# Turn recordings into samples ahead of training, and optionally export their measures.
# It takes train's data keys, experiments and launchers, and needs no labels.
#
#   dementia-lightning prepare data=bsl data.manifest=cohort/manifest.csv output=measures
defaults:
  - train
  - _self_

output: null           # a folder for measures.csv and recordings.csv

hydra:
  sweep:
    dir: ${launcher_folder:${hydra.runtime.cwd},${oc.select:cache_dir}}
