"""The `voice` view, and transcripts, from a frozen Whisper (Radford et al., 2023)."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dementia_lightning.errors import SetupError
from dementia_lightning.features.speech.activity import Flags, runs
from dementia_lightning.features.speech.extra import ONE_AT_A_TIME
from dementia_lightning.features.speech.model_files import config_of, loaded
from dementia_lightning.sound.reader import FRAME, RATE, STEP, Wave, in_blocks
from dementia_lightning.sound.transcripts import plain_words

_WINDOW = 5 * RATE
_LOUDNESS = -20.0
"""Decibels under full scale, to which the participant's speech is brought."""
_FAINTEST = -0.25
"""On Whisper's scale, about 60 dB under the speech's peaks. Below it lies a codec's noise."""
_PASSBAND = 0.425
"""The share of a sample rate up to which resamplers and codecs leave the sound as it is."""
_WHISPER_FRAMES = int(30 / STEP)


def voice_width(folder: Path) -> int:
    """How many numbers `voice` has with this model."""
    config = config_of(folder)
    if config.get("model_type") != "whisper":
        raise SetupError("data.voice_backbone is not a Whisper model. Give one, as whisper-small.")
    return int(2 * (config["encoder_layers"] + 1) * config["d_model"])


def spoken(blocks: Iterable[Wave], kept: Flags, loudness: float) -> Iterator[Wave]:
    """Only the `kept` frames of the blocks, whose level in decibels is known, at one loudness."""
    gain, done = np.float32(10 ** ((_LOUDNESS - loudness) / 20)), 0
    for block in blocks:
        frames = (block - block.mean()).reshape(-1, FRAME)
        yield gain * frames[kept[done : done + len(frames)]].ravel()
        done += len(frames)


def voice_of(speech: Iterable[Wave], sample_rate: int, folder: Path) -> NDArray[np.float32]:
    """The mean and standard deviation over time of each layer of the encoder.

    Every window is equally long, or the layers would tell how long the recording was. So the last
    one is filled up from the first, and counts only by the share that is new.
    """
    first, weight, sums = None, 0.0, np.zeros((2, voice_width(folder) // 2))
    for window in in_blocks(speech, _WINDOW):
        share = len(window) / _WINDOW
        whole = np.resize(window if first is None else np.append(window, first), _WINDOW)
        first = whole if first is None else first
        sums += share * _moments(whole, sample_rate, folder)
        weight += share
    mean, square = sums / weight
    return np.append(mean, np.sqrt((square - mean**2).clip(0))).astype(np.float32)


def transcribed(speech: Iterable[Wave], kept: Flags, folder: Path) -> str:
    """The words in `spoken`'s speech, which is cut between stretches into what Whisper takes."""
    import torch

    ends, waiting, done, said = np.diff(runs(kept))[:, 0].cumsum(), np.empty(0, np.float32), 0, []
    pieces = iter(speech)
    while done < ends[-1]:
        fitting = ends[(ends > done) & (ends <= done + _WHISPER_FRAMES)]
        frames = fitting[-1] - done if len(fitting) else _WHISPER_FRAMES
        while len(waiting) < frames * FRAME:
            waiting = np.append(waiting, next(pieces))
        wave, waiting = np.split(waiting, [frames * FRAME])
        with ONE_AT_A_TIME, torch.inference_mode():
            model, extractor, tokenizer = _whisper(folder)
            features = extractor(wave, sampling_rate=RATE, return_tensors="pt").input_features
            said.append(tokenizer.decode(model.generate(features, task="transcribe")[0], True))
        done += frames
    return plain_words(" ".join(said))


def _moments(wave: Wave, sample_rate: int, folder: Path) -> NDArray[np.float64]:
    """`(2, features)`: the layers' means and mean squares over one window."""
    import torch
    from torch.nn.functional import gelu

    with ONE_AT_A_TIME, torch.inference_mode():
        model, extractor, _ = _whisper(folder)
        encoder = model.get_encoder()
        made = extractor(wave, sampling_rate=RATE, padding="longest", return_tensors="pt")
        mel = made.input_features.clamp(_FAINTEST)
        hertz = np.linspace(0, RATE / 2, len(extractor.mel_filters))
        mel[:, extractor.mel_filters[hertz > _PASSBAND * sample_rate].any(0)] = _FAINTEST
        # The encoder's own `forward` takes only 30 s, on which attention costs far more.
        state = gelu(encoder.conv2(gelu(encoder.conv1(mel)))).mT
        states = [state + encoder.embed_positions.weight[: state.shape[1]]]
        for layer in encoder.layers:
            states.append(layer(states[-1], None))
        states[-1] = encoder.layer_norm(states[-1])
        joined = torch.cat(states, dim=2)[0].double()
        return np.array([joined.mean(0).numpy(), joined.square().mean(0).numpy()])


@lru_cache(maxsize=1)
def _whisper(folder: Path) -> tuple[Any, Any, Any]:
    from transformers import AutoTokenizer, WhisperFeatureExtractor, WhisperForConditionalGeneration

    # In float32 on the CPU, so that a cache or a bundle gives the same numbers on any machine.
    model = loaded(WhisperForConditionalGeneration, folder, dtype="float32", use_kernels=False)
    return model, loaded(WhisperFeatureExtractor, folder), loaded(AutoTokenizer, folder)
