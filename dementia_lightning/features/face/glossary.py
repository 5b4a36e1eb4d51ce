"""The face's measures and pictures in a reader's words."""

from dementia_lightning.features.pictures import BACKWARDS, FORWARDS, Legend

MEASURES = {
    "speed": "Mean speed of the face",
    "speed_sd": "Variation in the face's speed",
    "speed_peak": "Peak speed of the face",
    "still_share": "Time with a still face",
    "head_speed_x": "Sideways speed of the head",
    "head_speed_y": "Vertical speed of the head",
    "head_roll_speed": "Speed of tilting the head",
    "expression_speed": "Speed of changes of expression",
    "eyes_speed": "Speed around the eyes",
    "cheeks_speed": "Speed of the cheeks",
    "mouth_speed": "Speed around the mouth",
    "expression_asymmetry": "Left-right asymmetry of expression",
    "blinks": "Blinks",
}
UNITS_EXPLAINED = (
    "As a length, a face is the height from brows to chin, and an eye distance is that between "
    "the eyes."
)
_FLOW = "Net motion over the segment. White is none."
PICTURES = {
    "rgb": Legend("The picture of the face", "One frame of the segment."),
    "flow_x": Legend(
        "Sideways motion", _FLOW, {"to the right": FORWARDS, "to the left": BACKWARDS}
    ),
    "flow_y": Legend("Vertical motion", _FLOW, {"down": FORWARDS, "up": BACKWARDS}),
}
STILLS = Legend(
    "Faces", "The face that was followed, at the times given. All should be one person."
)
