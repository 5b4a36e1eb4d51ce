# A baseline: site, format, picture quality, length and number of recordings alone.
_target_: dementia_lightning.models.Metadata
_partial_: true
