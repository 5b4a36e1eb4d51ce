"""`check.html` and `predictions.html`."""

import base64
import io
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import sync_playwright

from dementia_lightning.cohort.records import Source
from dementia_lightning.features.signing.skeleton import COLOURS
from dementia_lightning.landmarks.detections import POINTS
from dementia_lightning.landmarks.following import follow
from dementia_lightning.landmarks.keypoint_files import read_keypoints
from dementia_lightning.landmarks.question import UnclearError
from dementia_lightning.reporting import check_page, verdict
from dementia_lightning.reporting.predictions import Predictions
from tests.commands import BROWSER, CLIPS, QUICK, edited, require, runs
from tests.landmarks.keypoint_writers import motion, write_csv, write_openpose

TIMES = np.arange(60) / 10
NAME = "<b>c"


@pytest.fixture(scope="module")
def visit():
    """Opens a page offline at a phone's width. No page may raise an error."""
    require("browser")
    errors = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=BROWSER)

        def opened(file):
            context = browser.new_context(offline=True, viewport={"width": 390, "height": 800})
            page = context.new_page()
            page.on("console", lambda message: errors.append(message.text))
            page.on("pageerror", lambda error: errors.append(error))
            page.goto(Path(file).resolve().as_uri())
            assert page.evaluate("document.documentElement.scrollWidth") == 390
            return page

        yield opened
    assert errors == []


def download(file, title):
    """The CSV behind the first table whose title starts so."""
    pattern = f'download="{re.escape(title)}[^"]*csv" href="[^,]*,([^"]*)'
    return pd.read_csv(io.BytesIO(base64.b64decode(re.search(pattern, Path(file).read_text())[1])))


def signer(name, wrists_seen=1.0):
    rng = np.random.default_rng(list(str(name).encode()))
    points = motion(TIMES)
    arms = [n for n, point in enumerate(POINTS) if point.endswith(("wrist", "elbow"))]
    points[:, arms] += rng.normal(0, 15, (len(TIMES), len(arms), 2))  # So that none is a copy.
    wrists = [POINTS.index("left_wrist"), POINTS.index("right_wrist")]
    points[round(wrists_seen * len(TIMES)) :, wrists] = np.nan
    return write_csv(Path(f"{name}.csv"), TIMES, points)


def check(cli, rows, status):
    sheet = pd.DataFrame(rows, columns=["participant", "label", "recording"]).assign(fps=10)
    sheet.to_csv("sheet.csv", index=False)
    return cli("check data=bsl data.manifest=sheet.csv", status=status)


def test_check_pictures_everyone_worst_first_and_the_table_leads_to_them(cli, visit, monkeypatch):
    monkeypatch.setattr(check_page, "MOST_IN_FULL", 4)
    rows = [("a", "normal", signer(f"a{n}")) for n in range(4)]
    rows += [("b", "MCI", signer("b", 1 / 3)), (NAME, "MCI", signer("c", 0.9))]
    rows += [("d", "normal", signer("d", 0))]
    assert "Under 50% usable: 1 of 7 recordings." in check(cli, rows, status=1)
    page = visit("checks/check.html")

    people = download("checks/check.html", "Participants, worst first")
    assert people["participant"].tolist() == ["d", "b", NAME, "a"]
    assert people["needs a look"].str.match("refused: wrists|only 3.% usable").sum() == 2
    assert people["not a medical device"].all()
    assert [g.locator("img").count() for g in page.locator(".gallery").all()] == [
        5,
        9,
        9,
        9,
        3,
        3,
        3,
    ]

    page.get_by_role("link", name=NAME).click()
    assert page.locator(":target h2").inner_text() == f"{NAME} (MCI)"
    page.get_by_role("link", name="b.csv").click()
    gallery = page.locator(".gallery:target")
    seen = dict(text.rsplit(None, 1) for text in gallery.locator("li").all_inner_texts())
    assert (seen["left wrist"], seen["left elbow"]) == ("33%", "100%")

    clip, still = gallery.get_by_role("button"), gallery.locator("img").first.get_attribute("src")
    clip.click()
    playing = clip.locator("img").get_attribute("src")
    assert clip.locator("img").evaluate("i => i.decode().then(() => i.naturalWidth)") == 224
    frames = Image.open(io.BytesIO(base64.b64decode(playing.partition(",")[2])))
    assert frames.n_frames > 20
    for colour in COLOURS.values():
        assert (abs(np.asarray(frames.convert("RGB"), int) - colour).max(2) < 50).sum() > 20
    clip.press("Enter")
    assert clip.locator("img").get_attribute("src") == still


@pytest.mark.parametrize(
    ("seen", "words"),
    [
        ((1, 1, 1, 1), "No trait differs clearly"),
        ((1, 1, 1, 0), "incomplete: 1 of the 4 participants"),
        ((1, 1, 0, 0), "No recording of MCI can be used"),
        ((0, 0, 0, 0), "No recording of normal or MCI can be used"),
    ],
)
def test_check_gives_no_all_clear_without_the_people_it_refused(cli, seen, words):
    rows = [(n, ["normal", "MCI"][n // 2], signer(n, s)) for n, s in enumerate(seen)]
    check(cli, rows, status=int(not all(seen)))
    page = Path("checks/check.html").read_text()
    assert words in page
    assert ("No trait differs" in page) == all(seen)
    counts = download("checks/check.html", "Participants by label").groupby("trait")
    assert (counts[["MCI", "normal"]].sum() == 2).all(axis=None)
    assert len(download("checks/check.html", "Recordings")) == 4


def test_check_pictures_a_cohort_whose_labels_it_cannot_read(cli):
    check(cli, [("a", "ill", signer("a")), ("b", "well", signer("b"))], status=1)
    page = Path("checks/check.html").read_text()
    assert "cannot be compared" in page
    assert page.count('alt="trajectory"') == 2


def test_the_value_beside_each_box_picks_that_person(cli, visit):
    necks = [(150, 200), (500, 200)]
    folder = write_openpose(Path("two"), *(motion(TIMES, neck=neck) for neck in necks))
    check(cli, [("a", "MCI", folder), ("b", "normal", signer("b"))], status=1)
    question = visit("checks/check.html").locator(".gallery").first
    assert question.locator("img").count() == 1
    for value, neck in zip(question.locator("code").all_inner_texts(), necks, strict=True):
        followed = read_keypoints(Source(folder, subject=value, fps=10))
        assert tuple(followed.joint("neck")[0]) == neck


@pytest.mark.parametrize("flipped", [False, True])
def test_boxes_are_where_a_player_shows_the_people(flipped):
    heads = np.array([[200.0, 100, 40], [450, 120, 40], [700, 100, 40]])
    with pytest.raises(UnclearError) as asked:
        follow(TIMES, [heads] * len(TIMES), None, (1000, 400), flipped=flipped)
    xs = [300, 550, 800] if flipped else [200, 450, 700]
    values = ["left", f"{xs[1] / 1000},0.30", "right"]
    assert [(o.value, o.x) for o in asked.value.options] == list(zip(values, xs, strict=True))


def test_a_verdict_that_says_confounded_marks_the_downloads():
    stored = verdict.Verdict("run", None, None, None, True, verdict._CONFOUNDED)
    row = pd.DataFrame([{"status": "ok", "in_cohort": False, "note": ""}])
    marks = Predictions(row, pd.DataFrame(), None, stored, "cpu").marks
    assert marks == ["not a medical device", "confounded", "optimistic", "not shown to beat chance"]


@pytest.mark.slow
def test_an_ensembles_page_gives_the_spread_and_moves_that_add_up(cli, visit, signers):
    sheet = edited(signers, "sheet.csv", lambda rows: rows[1:])
    models = "model=linear,svm model.views=measures ensemble=true"
    cli(f"train -m {QUICK} {CLIPS} data.manifest={sheet} {models}")
    new = signers.parent / pd.read_csv(signers)["recording"][0]
    folds = {}
    for run in sorted(runs(), key=lambda run: bool(run.info.members)):
        cli(f"predict run={run.path} input={new}")
        result = pd.read_csv("scores/predictions.csv").iloc[0]
        moves = download("scores/predictions.html", "What moved the score")
        assert 0.5 + moves["moved it by"].sum() == pytest.approx(result.score, abs=1e-5)
        assert moves["moved it by"][:-1].abs().is_monotonic_decreasing
        assert moves["what"][:-1].str.fullmatch(r"[A-Z][^_]+ \(.+\)").all()
        assert moves["what"].is_unique
        assert moves[["not a medical device", "synthetic"]].all(axis=None)
        samples = pd.read_csv("scores/samples.csv")
        if run.info.members:
            own = pd.DataFrame(folds).mean(axis=1)
        else:
            by_fold = samples.filter(like="fold_")
            odds = np.exp(np.log(by_fold / (1 - by_fold)).mean())
            own = odds / (1 + odds) if run.info.decision == "odds" else by_fold.mean()
            folds[run.name] = own
            assert result.samples_positive == (samples["score"] > 0.5).sum()
        assert (result.fold_low, result.fold_high) == pytest.approx((own.min(), own.max()))
        assert result.folds_positive == (own > 0.5).sum()

    page = visit("scores/predictions.html")
    page.get_by_role("link", name=new.name).click()
    sheet = page.locator(":target")
    assert f"give {result.fold_low:.2f} to {result.fold_high:.2f}" in sheet.inner_text()
    with page.expect_download() as saved:
        sheet.get_by_text("SVG", exact=True).first.click()
    drawn = saved.value.path().read_text()
    assert all(words in drawn for words in ("not a medical device", "synthetic", *folds))
    page.locator("summary").click()
    assert page.locator("details").get_by_role("cell", name="Time in pauses").is_visible()
