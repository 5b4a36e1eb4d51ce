"""A signer's measures and pictures in a reader's words."""

from dementia_lightning.features.pictures import Legend
from dementia_lightning.features.signing.images import BLUE, DARK_YELLOW, GREEN
from dementia_lightning.features.signing.motion import SIDES
from dementia_lightning.features.signing.skeleton import CLIP_SECONDS, COLOURS, TRAIL_SECONDS

_OF_A_SIDE = {
    "space_width": "Width of the {} wrist's space",
    "space_height": "Height of the {} wrist's space",
    "speed": "Mean speed of the {} wrist",
    "peak_speed": "Peak speed of the {} wrist",
    "elbow_sd": "Variation in the {} elbow's reach",
    "elbow_skewness": "Lean of the {} elbow towards far reaches",
    "elbow_kurtosis": "Rare, extreme reaches of the {} elbow",
}
MEASURES = {
    "d1": "Speed of the right brow",
    "d2": "Speed of the left brow",
    "d3": "Speed of opening and closing the lips",
    "sign_space": "Area that the wrists cover",
    "pause_share": "Time in pauses",
    "pauses_per_minute": "Number of pauses",
    "pause_seconds": "Mean length of a pause",
    **{f"{side}_{n}": words.format(side) for side in SIDES for n, words in _OF_A_SIDE.items()},
    "active": "Clips with an active expression",
}
PURE_NUMBERS = {
    **{f"{side}_elbow_{moment}": moment for side in SIDES for moment in ("skewness", "kurtosis")},
    "active": "share",
}
"""What stands in the place of a unit."""
UNITS_EXPLAINED = (
    "A body size is about the width of the shoulders. An elbow's reach is its distance from the "
    "neck. Left and right are the person's own."
)
PICTURES = {
    "trajectory": Legend(
        "The wrists' paths",
        "Time runs to the right. The left wrist is above, and the right wrist below.",
        {"sideways position": BLUE, "vertical position": DARK_YELLOW},
    ),
    "elbow": Legend(
        "The elbows' reach",
        "How often each elbow is nearer to the neck (left) or further from it (right) than usual. "
        "The left elbow is above, and the right elbow below.",
    ),
    "expression": Legend(
        "The movement of brows and lips",
        "Time runs to the right, and up is further apart.",
        {"nose to right brow": BLUE, "nose to left brow": DARK_YELLOW, "lip to lip": GREEN},
    ),
}
STILLS = Legend(
    "Skeletons",
    f"The joints that were found, on the video if there is one. The clip is the {CLIP_SECONDS} s "
    f"in which the wrists move most, and its thin lines are their last {TRAIL_SECONDS} s.",
    {f"the person's own {side}": colour for side, colour in COLOURS.items()},
)
