import pytest

from dementia_lightning.features.face import measures as face
from dementia_lightning.features.face.dynamics import DYNAMICS
from dementia_lightning.features.glossary import glossary_of, measure_words
from dementia_lightning.features.signing import measures as signing
from dementia_lightning.features.signing.dynamics import dynamics_view

FACE = "dementia_lightning.features.face.FaceSegments"
SIGNING = "dementia_lightning.features.signing.SigningClips"


@pytest.mark.parametrize(
    ("extractor", "measures", "dynamics"),
    [(FACE, face.MEASURES, DYNAMICS), (SIGNING, signing.MEASURES, dynamics_view(["left_knee"]))],
)
def test_every_measure_has_words_of_its_own_and_a_unit(extractor, measures, dynamics):
    glossary = glossary_of(extractor)
    found = [glossary.measure(name) for name in measures]
    pairs = zip(dynamics.names, dynamics.units, strict=True)
    found += [glossary.measure(name, "dynamics", unit) for name, unit in pairs]
    assert len(set(found)) == len(found)
    assert not {each.words for each in found} & {*measures, *dynamics.names}
    for each in found:
        assert each.unit
        assert "_" not in f"{each.group} {each}"
        assert (each.power == 3) == ("range" in each.words or "change in" in each.words)


def test_a_users_own_column_is_not_taken_for_one_of_ours():
    assert measure_words("speed", FACE) == "Mean speed of the face (faces/s)"
    assert measure_words("speed", "dementia_lightning.features.table.TableFeatures") == "speed"
