"""The measures and pictures of speech in a reader's words."""

from dementia_lightning.features.pictures import Legend
from dementia_lightning.features.speech.hearing import Who
from dementia_lightning.features.speech.preview import COLOURS

MEASURES = {
    "speaking_share": "Time speaking, within their own turns",
    "pauses": "Pauses",
    "long_pauses": "Pauses of over a second",
    "pause_mean": "Mean length of a pause",
    "pause_sd": "Variation in the length of pauses",
    "stretch_mean": "Mean length of speech between pauses",
    "stretch_sd": "Variation in the length of speech between pauses",
    "answer_delay_mean": "Mean delay before answering",
    "answer_delay_sd": "Variation in the delay before answering",
    "speech_seconds": "Time that the participant is heard",
    "word_count": "Words in the participant's transcript",
}
UNITS_EXPLAINED = "A pause is a silence of 0.25 to 10 s within the participant's own turn."
VIEWS = {"voice": Legend("The sound of the voice"), "words": Legend("What was said")}
STILLS = Legend(
    "Who was heard when",
    "The height is the loudness, and the times are minutes and seconds. Only the participant's "
    "speech is used, so play a few places to see that it is theirs.",
    {
        "participant": COLOURS[Who.PARTICIPANT],
        "someone else": COLOURS[Who.OTHER],
        "cannot tell": COLOURS[Who.UNKNOWN],
    },
)
