"""Dense optical flow by TV-L1."""

from dementia_lightning.flow.pairs import tvl1

__all__ = ["tvl1"]
