"""The files of Google's MediaPipe models (Apache-2.0), fetched at first use."""

import hashlib
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from filelock import FileLock

from dementia_lightning.errors import SetupError
from dementia_lightning.files import checksum, replacing
from dementia_lightning.pretrained import VARIABLE, model_folder

FACE_DETECTOR = "face_detection_full_range_sparse.tflite"
FACE_MESH = "face_landmark.tflite"
POSE = "pose_landmark_full.tflite"

_SHA256 = {
    FACE_DETECTOR: "2c3728e6da56f21e21a320433396fb06d40d9088f2247c05e5635a688d45dfe1",
    FACE_MESH: "1055cb9d4a9ca8b8c688902a3a5194311138ba256bcc94e336d8373a5f30c814",
    POSE: "e9a5c5cb17f736fafd4c2ec1da3b3d331d6edbe8a0d32395855aeb2cdfd64b9f",
}
MODELS = tuple(_SHA256)

WHEEL = "mediapipe==0.10.21"
# The wheel is only unpacked, never installed, so one platform's serves every machine.
_DOWNLOAD = (
    "-m pip download --quiet --no-input --disable-pip-version-check --retries 1 --no-deps "
    f"--only-binary :all: --python-version 3.11 --platform manylinux_2_28_x86_64 {WHEEL} --dest"
)


def model_file(name: str) -> Path:
    """The checked file of one of `MODELS`. Only a missing or damaged one is downloaded."""
    path = model_folder() / name
    if _is_sound(path):
        return path
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_name(".landmarks.lock")):
            if not _is_sound(path):
                _fetch(path.parent)
    except (OSError, zipfile.BadZipFile) as error:
        raise SetupError(
            f"the landmark model {name} is missing or damaged in {path.parent}, and could not be "
            f"fetched ({error}). Run `dementia-lightning fetch` on a machine with a network, copy "
            f"its model folder here, and set {VARIABLE} to that folder."
        ) from error
    return path


def _is_sound(path: Path) -> bool:
    return path.is_file() and checksum(path) == _SHA256[path.name]


def _fetch(folder: Path) -> None:
    """Unpack every model from Google's wheel. pip honours a site's own index and proxy."""
    with tempfile.TemporaryDirectory() as scratch:
        pip = subprocess.run([sys.executable, *_DOWNLOAD.split(), scratch], capture_output=True)
        if pip.returncode:
            raise OSError(f"pip could not download {WHEEL}")
        with zipfile.ZipFile(next(Path(scratch).glob("*.whl"))) as wheel:
            members = {Path(member).name: member for member in wheel.namelist()}
            for name, sha256 in _SHA256.items():
                content = wheel.read(members[name]) if name in members else b""
                if hashlib.sha256(content).hexdigest() != sha256:
                    raise OSError(f"the {WHEEL} that pip found holds another {name}")
                with replacing(folder / name) as temporary:
                    temporary.write_bytes(content)
