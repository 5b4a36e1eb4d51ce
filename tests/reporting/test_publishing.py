"""Exploring a made-up grid's report, and taking it into a paper."""

import base64
import re
import subprocess
from collections import Counter

import numpy as np
import pandas as pd
import pytest

from dementia_lightning.evaluation.intervals import Estimate, hedges_g
from dementia_lightning.evaluation.thresholds import Target
from dementia_lightning.reporting.grouping import groups
from dementia_lightning.reporting.page import Table
from dementia_lightning.reporting.report import chapter
from dementia_lightning.reporting.summary import load
from dementia_lightning.reporting.sweep import report, report_sweep
from dementia_lightning.runs.sweep import Sweep
from tests.reporting.sweeps import GRID, add_baselines, add_run, cohort, scored

OURS = {"model.class": "dementia_lightning.models.MCNN"}
FACES = {
    "extractor": "dementia_lightning.features.face.FaceSegments",
    "arguments": {"segments": 100, "image_size": 224, "crop": "face"},
}
CUT_OFF = """() => [...document.querySelectorAll(arguments_)].filter((part) => {
  const own = part.getBoundingClientRect();
  const room = (part.closest(".plot") ?? document.querySelector("main")).getBoundingClientRect();
  return own.width && (own.left < room.left - 1 || own.right > room.right + 1);
}).map((part) => part.textContent)"""


@pytest.fixture(scope="module")
def grid(tmp_path_factory):
    sweep = Sweep(tmp_path_factory.mktemp("grid"))
    for n, settings in enumerate(GRID):
        info = {"preprocessing": FACES, "reads": ["rgb", "flow_x"]}
        add_run(sweep, settings | OURS, signal=1 + n / 20, samples=2, info=info)
    add_baselines(sweep, samples=2)
    report(sweep.path, Target(0.9, 0.15))
    return sweep


def opened(browser, grid, width=1280, **options):
    page = browser.new_page(viewport={"width": width, "height": 900}, **options)
    page.goto((grid.path / "report.html").as_uri())
    return page


def figure(page, title):
    found = page.locator("figure").filter(has=page.get_by_text(title, exact=True).first)
    found.first.scroll_into_view_if_needed()
    return found.first


def downloaded(page, part, kind):
    with page.expect_download() as download:
        part.get_by_text(kind, exact=True).click()
    return download.value.path().read_text()


def downloads(grid):
    page = (grid.path / "report.html").read_text()
    found = re.findall(r'download="([^"]*)" href="data:[^,]*,([^"]*)"', page)
    return [(name, base64.b64decode(text).decode()) for name, text in found]


def parts(sweep):
    sections = chapter(groups(sweep)[0]).sections
    return [part for section in sections for part in section.parts if not isinstance(part, str)]


def test_the_leaderboard_filters_and_any_two_runs_are_compared(browser, grid):
    page = opened(browser, grid)
    board = figure(page, "Leaderboard")
    board.get_by_label("Backbone").select_option("resnet34")
    board.get_by_label("Filter the rows").fill("SGD  ")
    assert board.locator("tbody tr:visible").count() == 3
    assert len(downloaded(page, board, "CSV").splitlines()) == 1 + 3
    latex = downloaded(page, board, "LaTeX")
    assert (latex.count("resnet34"), latex.count("resnet18"), latex.count("toprule")) == (3, 0, 1)

    page.evaluate("document.querySelectorAll('td input').forEach((box) => (box.checked = false))")
    for activation in ("mish", "swish"):
        board.locator("tbody tr:visible", has_text=activation).get_by_label("Compare").check()
    (pair,) = figure(page, "Paired differences").locator("tbody tr:visible").all()
    higher, lower, difference = pair.locator("td").all_inner_texts()
    assert {higher, lower} == {"mcnn resnet34 mish sgd", "mcnn resnet34 swish sgd"}
    table = load(grid.path).leaderboard.query(
        "`model.backbone` == 'resnet34' and optimizer == 'sgd'"
    )
    aurocs = table.set_index("model.activation")["auroc"]
    assert difference.split()[0] == f"{abs(aurocs['mish'] - aurocs['swish']):.2f}"

    roc = figure(page, "ROC of the chosen runs")
    roc.locator(".legendtext").first.wait_for()
    assert roc.locator(".legendtext").all_text_contents() == [higher, lower]
    colours = roc.locator(".scatterlayer .js-line").evaluate_all(
        "x => x.map((l) => l.style.stroke)"
    )
    assert len(set(colours)) == 2
    assert higher in downloaded(page, roc, "SVG")


@pytest.mark.parametrize(("width", "watched"), [(360, ".plot text"), (1280, "table")])
def test_nothing_is_cut_on_a_phone_or_a_laptop(browser, grid, width, watched):
    page = opened(browser, grid, width, color_scheme="dark")
    page.evaluate("plots.forEach(draw)")
    assert page.evaluate(CUT_OFF.replace("arguments_", repr(watched))) == []
    assert page.evaluate("document.documentElement.scrollWidth") == width
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(20, 25, 31)"
    assert page.evaluate("plots[0].layout.template.layout.font.color") == "#e2e8ee"


def test_printing_to_a4_cuts_nothing(browser, grid):
    page = opened(browser, grid, 1920, color_scheme="dark")
    measure = CUT_OFF.replace("arguments_", "'table, .plot, .plot text, .plot .point'")
    page.emulate_media(media="print")
    # The page's own listener comes first, so this sees the figures as they are printed.
    page.evaluate(
        f"addEventListener('beforeprint', () => (window.printed = [({measure})(), "
        "document.querySelectorAll('.plot:not(.js-plotly-plot)').length, "
        "document.querySelector('main').offsetWidth, plots[0].layout.template.layout.font.color]))"
    )
    assert page.pdf(format="A4", prefer_css_page_size=True).startswith(b"%PDF")
    cut, undrawn, width, ink = page.evaluate("window.printed")
    assert (cut, undrawn, ink) == ([], 0, "#1c2733")
    assert width <= (210 - 2 * 12) / 25.4 * 96


@pytest.mark.needs("latex")
@pytest.mark.parametrize("points", [10, 12])
def test_the_latex_exports_fit_an_a4_page(grid, tmp_path, points):
    awkward = {"=1+1 & 50% <WWW>": "[a_b]" * 12, "n": "*"} | dict.fromkeys(
        "abcdefghijklmn", Estimate(-0.5, -1, 0)
    )
    tables = [text for name, text in downloads(grid) if name.endswith(".tex")]
    body = "\\clearpage\n".join([*tables, Table("#1", [awkward] * 60, "MMSE ≥ 24").latex()])
    preamble = rf"\documentclass[a4paper,{points}pt]{{article}}\usepackage{{booktabs}}"
    (tmp_path / "a.tex").write_text(rf"{preamble}\begin{{document}}{body}\end{{document}}")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "a.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-1000:]
    assert re.findall("Overfull.*|Float too large.*", done.stdout) == []


def test_exports_have_the_corrected_score_words_and_names_of_their_own(grid):
    results, files = load(grid.path), dict(downloads(grid))
    best = results.comparison["best"]
    assert f"corrected one, {best['corrected']['value']:.2f}" in files["Leaderboard.tex"]
    assert best["run"] in files["Leaderboard.csv"]
    assert best["run"] not in files["Leaderboard.tex"]
    titles = Counter(part.title for part in parts(grid))
    assert titles.most_common(1)[0][1] == 1
    assert "Mean AUROC by backbone and optimiser" in titles
    assert (grid.path / "report.html").stat().st_size < 10e6


def test_the_methods_are_prose_with_every_work_that_they_cite(grid):
    *paragraphs, references, _ = chapter(groups(grid)[0]).sections[-1].parts
    text = " ".join(paragraphs)
    assert not re.search(r"dementia_lightning\.|\w=\w", text)
    assert all(
        words in text for words in ("100 evenly spread", "pretrained ResNet-", "the RGB frame")
    )
    cited = {
        (name, year)
        for name, year in re.findall(r"([A-Z]\w+)(?: et al\.| and \w+)?,? \(?(\d{4})\b", text)
    }
    listed = [(row["Reference"].split()[0], row["Reference"]) for row in references.rows]
    assert len(cited) == len(listed) > 8
    assert all(
        any(name == first and year in whole for first, whole in listed) for name, year in cited
    )


def test_numbers_on_a_heat_map_are_in_order(sweep):
    for rate in (0.01, 1e-05, 0.002):
        for size in (8, 16):
            add_run(sweep, GRID[0] | {"optimizer.lr": rate, "data.batch_size": size})
    (heat,) = (p for p in parts(sweep) if p.title.startswith("Mean AUROC"))
    assert sorted([heat.data[0]["x"], heat.data[0]["y"]]) == [
        ["1e-05", "0.002", "0.01"],
        ["8", "16"],
    ]


def test_a_missed_patient_is_drawn_as_missed_and_can_be_looked_up(sweep):
    predictions = scored(cohort(), np.random.default_rng(0), signal=9, samples=3)
    predictions.loc[predictions["participant"] == "p003", "score"] = [0.45, 0.45, 0.99]
    run = add_run(sweep, GRID[0], predictions=predictions)
    report_sweep(sweep)
    people = pd.read_csv(run.path / "participants.csv").set_index("participant")
    (wrong,) = people.index[people["label"] != people["decision"]]
    assert (wrong, people["score"][wrong] > 0.5) == ("p003", True)
    assert (run.path / "participants.csv").stat().st_mode & 0o077 == 0
    (plot,) = (p for p in parts(sweep) if p.title == "Each participant's samples")
    marks = plot.data[-1]
    assert (list(marks["x"]), list(marks["y"])) == (
        [people["number"][wrong]],
        [pytest.approx(1 / 3)],
    )


def test_hedges_g_matches_a_worked_example():
    found = hedges_g([2, 4, 6], [1, 2, 3])
    assert found.value == pytest.approx(2 / 2.5**0.5 * 0.8)
    assert found.high - found.value == pytest.approx(
        1.96 * (2 / 3 + found.value**2 / 12) ** 0.5, 1e-3
    )
    assert hedges_g([1, 1], [1, 1]) is hedges_g([1], [1, 2]) is None
