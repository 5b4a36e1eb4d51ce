# The participant's speech, from videos, sound files or transcripts. It needs the `speech` extra.
defaults:
  - _cohort
  - _self_

_target_: dementia_lightning.data.SpeechDataModule
speaker: null          # alone, left, right, lips or a transcript's label
transcribe: false      # have Whisper write the words
voice_backbone: whisper-base
words_backbone: paraphrase-multilingual-MiniLM-L12-v2
