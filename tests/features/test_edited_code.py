"""Samples and keypoints come from the extractor's code as it is now."""

from pathlib import Path

import pandas as pd
import pytest

from tests.commands import edited, in_new_process

EXTRACTOR = """
from dataclasses import dataclass

import numpy as np

from dementia_lightning.features.samples import Extractor, Footage, Summary
from NAME import helper


@dataclass(frozen=True)
class Constant(Extractor):
    def extract(self, source, writer, cache, threads):
        print("EXTRACT")
        writer.append("measures", np.float32([[helper.VALUE + 0]]))
        return Summary(Footage("none"), [0], measures=["constant"])
"""


def write_data(name, extractor):
    Path("conf/data").mkdir(parents=True, exist_ok=True)
    Path(f"conf/data/{name}.yaml").write_text(
        f"_target_: dementia_lightning.data.CohortDataModule\nextractor_type: {extractor}"
    )


def prepare(data):
    line = f"prepare data={data} data.manifest=sheet.csv cache_dir=c output=tidy"
    return in_new_process(*line.split())


def test_another_or_an_edited_extractor_never_gets_old_samples(cli, signers):
    def constant(data):
        extracted = "EXTRACT" in prepare(data)
        return pd.read_csv("tidy/measures.csv")["constant"].item(), extracted

    edited(signers, "sheet.csv", lambda rows: rows[:1])
    for name, value in ("first", 1), ("second", 2):
        Path(name).mkdir()
        Path(name, "__init__.py").write_text(EXTRACTOR.replace("NAME", name))
        Path(name, "helper.py").write_text(f"VALUE = {value}")
        write_data(name, f"{name}.Constant")
    assert [constant(data) for data in ("first", "second", "first")] == [
        (1, True),
        (2, True),
        (1, False),
    ]
    Path("first/helper.py").write_text("VALUE = 30")
    assert constant("first") == (30, True)
    extractor = Path("first/__init__.py")
    extractor.write_text(extractor.read_text().replace("+ 0", "+ 400"))
    assert constant("first") == (430, True)


def test_a_file_that_a_setting_names_is_part_of_the_cache_key(cli, signers):
    edited(signers, "sheet.csv", lambda rows: rows[:1])
    write_data("scaled", "scaled.Constant\nscale: scale.txt")
    source = EXTRACTOR.replace("from NAME import helper", "")
    source = source.replace("    def extract", "    scale: str\n\n    def extract")
    Path("scaled.py").write_text(source.replace("helper.VALUE", "int(open(self.scale).read())"))
    for value in (1, 2):
        Path("scale.txt").write_text(str(value))
        cli("prepare data=scaled data.manifest=sheet.csv output=tidy")
        assert pd.read_csv("tidy/measures.csv")["constant"].item() == value


@pytest.mark.slow
def test_keypoints_are_read_again_after_an_edit(cli, signers):
    edited(signers, "sheet.csv", lambda rows: rows[:1])
    write_data("mine", "mine.Clips")
    for comment in ("", "", "# Edited."):
        Path("mine.py").write_text(
            "from dementia_lightning.features.signing import SigningClips\n"
            f"class Clips(SigningClips): ...\n{comment}"
        )
        prepare("mine")
    assert len(list(Path("c").glob("*/*/keypoints-*"))) == 2
