# 80 hidden units (Liang et al.).
_target_: dementia_lightning.models.Shallow
_partial_: true
input: measures        # any vector view, or pixels
