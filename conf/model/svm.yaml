# An RBF support vector machine (Liang et al.).
_target_: dementia_lightning.models.SVM
_partial_: true
input: measures        # any vector view, or pixels
cost: 1.0
