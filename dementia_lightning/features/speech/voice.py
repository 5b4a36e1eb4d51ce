"""The `voice` view, and transcripts, from a frozen Whisper (Radford et al., 2023)."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain, compress, islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.fft import rfft
from scipy.ndimage import uniform_filter1d

from dementia_lightning.errors import SetupError
from dementia_lightning.features.speech.activity import Flags, runs
from dementia_lightning.features.speech.extra import ONE_AT_A_TIME
from dementia_lightning.features.speech.model_files import config_of, loaded
from dementia_lightning.sound.reader import FRAME, RATE, STEP, Wave, in_blocks
from dementia_lightning.sound.transcripts import plain_words

_WINDOW, _FEWEST_WINDOWS = 500, 4
"""A window has so many columns of 10 ms."""
_EDGE = 2 * FRAME
_LOUDNESS = -20.0
"""Decibels under full scale, to which the participant's speech is brought."""
_FAINTEST = 1e-5
"""A band's power some 55 dB under the speech's peaks. Below it lies a codec's noise."""
_PASSBAND = 0.425
"""The share of a sample rate up to which resamplers and codecs leave the sound as it is."""
_WHISPER_FRAMES = int(30 / STEP)


def voice_width(folder: Path) -> int:
    """How many numbers `voice` has with this model."""
    config = config_of(folder)
    if config.get("model_type") != "whisper":
        raise SetupError("data.voice_backbone is not a Whisper model. Give one, as whisper-small.")
    return int(2 * (config["encoder_layers"] + 1) * config["d_model"])


def levelled(blocks: Iterable[Wave], loudness: float) -> Iterator[Wave]:
    """The blocks at one loudness, given that of the participant's speech in decibels."""
    gain = np.float32(10 ** ((_LOUDNESS - loudness) / 20))
    return (gain * (block - block.mean()) for block in blocks)


def voice_of(
    blocks: Iterable[Wave], kept: Flags, sample_rate: int, folder: Path
) -> NDArray[np.float32]:
    """The mean and standard deviation of each layer of the encoder, over the `kept` frames."""
    weight, sums = 0.0, np.zeros((2, voice_width(folder) // 2))
    for share, window in _windows(_spectra(blocks, kept, sample_rate, folder)):
        sums += share * _moments(window, folder)
        weight += share
    mean, square = sums / weight
    return np.append(mean, np.sqrt((square - mean**2).clip(0))).astype(np.float32)


def _spectra(blocks: Iterable[Wave], kept: Flags, sample_rate: int, folder: Path) -> Iterator[Wave]:
    """Whisper's `(bands, columns)` input for the kept frames of each block.

    Stretches are joined as spectra, because joined sound clicks, and the encoder hears that.
    """
    with ONE_AT_A_TIME:
        extractor = _whisper(folder)[1]
    size, hop, bands = extractor.n_fft, extractor.hop_length, extractor.mel_filters
    is_passed = ~bands[np.linspace(0, RATE / 2, len(bands)) > _PASSBAND * sample_rate].any(0)
    bands, taper, done = (bands * is_passed).astype(np.float32), np.hanning(size + 1)[:-1], 0
    for block in blocks:
        first = 0 if done else _padding(block)
        is_last = done + len(block) == len(kept) * FRAME
        places = np.arange(first, len(block) - is_last * _padding(block[::-1]), hop)
        places = places[kept[(done + places) // FRAME]]
        pieces = sliding_window_view(np.pad(block, size // 2, "reflect"), size)[places]
        power = abs(rfft(pieces * taper.astype(np.float32))) ** 2 @ bands
        power = uniform_filter1d(power, 3, axis=0)  # Or the pitch beats against the columns.
        yield np.asarray(np.log10(power.T + _FAINTEST) / 4 + 1, np.float32)
        done += len(block)


def _padding(block: Wave) -> int:
    """The samples at the start of a file that a codec may have added or faded.

    They count from where the sound begins, so that an MP3 file's delay moves nothing.
    """
    audible = np.flatnonzero(abs(block[:_EDGE]) > 10 ** (_LOUDNESS / 20) / 4)
    return _EDGE + int(audible[0]) if len(audible) else 0


def _windows(spectra: Iterable[Wave]) -> Iterator[tuple[float, Wave]]:
    """Windows of one length, or the layers would tell how long the recording was, with weights.

    The speech is read as a ring, so its start fills up the last window. A little speech is read
    from several starts, as the layers depend somewhat on where a window begins.
    """
    windows = in_blocks(spectra, _WINDOW)
    first = list(islice(windows, _FEWEST_WINDOWS))
    ring = np.hstack(first)
    if (length := ring.shape[1]) < _FEWEST_WINDOWS * _WINDOW:
        for start in np.arange(_FEWEST_WINDOWS) * length // _FEWEST_WINDOWS:
            yield 1, ring.take(start + np.arange(_WINDOW), axis=1, mode="wrap")
        return
    for window in chain(first, windows):
        yield window.shape[1] / _WINDOW, np.hstack([window, first[0]])[:, :_WINDOW]


def transcribed(blocks: Iterable[Wave], kept: Flags, folder: Path) -> str:
    """The words in the `kept` frames, which are cut between stretches into what Whisper takes."""
    import torch

    every = (frame for block in blocks for frame in block.reshape(-1, FRAME))
    frames, ends, done, said = compress(every, kept), np.diff(runs(kept))[:, 0].cumsum(), 0, []
    while done < ends[-1]:
        fitting = ends[(ends > done) & (ends <= done + _WHISPER_FRAMES)]
        count = int(fitting[-1]) - done if len(fitting) else _WHISPER_FRAMES
        wave = np.concatenate(list(islice(frames, count)))
        with ONE_AT_A_TIME, torch.inference_mode():
            model, extractor, tokenizer = _whisper(folder)
            features = extractor(wave, sampling_rate=RATE, return_tensors="pt").input_features
            tokens = model.generate(features, task="transcribe")[0]
            said.append(tokenizer.decode(tokens, skip_special_tokens=True))
        done += count
    return plain_words(" ".join(said))


def _moments(window: Wave, folder: Path) -> NDArray[np.float64]:
    """`(2, features)`: the layers' means and mean squares over one window."""
    import torch
    from torch.nn.functional import gelu

    with ONE_AT_A_TIME, torch.inference_mode():
        encoder = _whisper(folder)[0].get_encoder()
        # The encoder's own `forward` takes only 30 s, on which attention costs far more.
        state = gelu(encoder.conv2(gelu(encoder.conv1(torch.tensor(window)[None])))).mT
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
