import shutil
import subprocess
import sys
import zipfile

import numpy as np
import pytest

from dementia_lightning.errors import UserError
from dementia_lightning.landmarks.model_files import FACE_MESH, MODELS, POSE, model_file
from dementia_lightning.landmarks.network import network
from dementia_lightning.pretrained import VARIABLE, models_from


@pytest.fixture
def originals():
    return {name: model_file(name) for name in MODELS}


@pytest.fixture
def index(originals, tmp_path, monkeypatch):
    """A folder that is the only place where pip looks."""
    (tmp_path / "index").mkdir()
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path / "index"))
    monkeypatch.setenv(VARIABLE, str(tmp_path / "models"))
    return tmp_path / "index"


def publish(index, contents):
    with zipfile.ZipFile(index / "mediapipe-0.10.21-py3-none-any.whl", "w") as wheel:
        info = "mediapipe-0.10.21.dist-info"
        wheel.writestr(
            f"{info}/METADATA", "Metadata-Version: 2.1\nName: mediapipe\nVersion: 0.10.21"
        )
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nTag: py3-none-any")
        for name, content in contents.items():
            wheel.writestr(f"mediapipe/modules/{name}", content)


def test_a_damaged_model_is_fetched_again_and_then_needs_no_index(originals, index):
    publish(index, {name: path.read_bytes() for name, path in originals.items()})
    (index.parent / "models").mkdir()
    (index.parent / "models" / POSE).write_bytes(b"half")
    assert model_file(POSE).read_bytes() == originals[POSE].read_bytes()
    shutil.rmtree(index)
    assert model_file(FACE_MESH).parent == index.parent / "models"


@pytest.mark.parametrize("published", [False, True])
def test_a_model_that_cannot_be_had_names_the_remedy(index, published):
    if published:
        publish(index, dict.fromkeys(MODELS, b"another model"))
    with pytest.raises(UserError, match=f"dementia-lightning fetch.*{VARIABLE}"):
        model_file(POSE)
    assert not list((index.parent / "models").glob("*.tflite"))


def test_a_bundle_needs_only_the_models_that_it_uses(originals, index, tmp_path):
    shutil.copy(originals[FACE_MESH], tmp_path)
    with models_from(tmp_path):
        assert model_file(FACE_MESH) == tmp_path / FACE_MESH


def test_pruning_leaves_the_other_outputs_as_they_were():
    image = np.random.default_rng(0).integers(0, 256, (256, 256, 3), np.uint8)
    whole, pruned = network(POSE)(image), network(POSE, (0, 3))(image)
    assert len(pruned) == 2
    np.testing.assert_array_equal(pruned[0], whole[0])
    np.testing.assert_array_equal(pruned[1], whole[3])


def test_running_a_model_prints_nothing(originals):
    code = (
        "import numpy; from dementia_lightning.landmarks.faces import find_faces;"
        "print(len(find_faces(numpy.zeros((9, 9, 3), 'uint8'))))"
    )
    ran = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (ran.stdout, ran.stderr) == ("0\n", "")
