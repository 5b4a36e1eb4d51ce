"""The participant's speech."""

from pathlib import Path
from typing import Any

from dementia_lightning.data.module import CohortDataModule
from dementia_lightning.features.speech import SpeechFeatures


class SpeechDataModule(CohortDataModule):
    """One sample for each row, with those of `timing`, `voice` and `words` that its files give.

    `SpeechFeatures` describes the arguments. Any others are those of `CohortDataModule`.
    """

    extractor_type = SpeechFeatures

    def __init__(
        self,
        manifest: str | Path,
        *,
        speaker: str | None = None,
        transcribe: bool = False,
        voice_backbone: str = SpeechFeatures.voice_backbone,
        words_backbone: str = SpeechFeatures.words_backbone,
        **settings: Any,
    ) -> None:
        super().__init__(
            manifest,
            speaker=speaker,
            transcribe=transcribe,
            voice_backbone=voice_backbone,
            words_backbone=words_backbone,
            **settings,
        )
