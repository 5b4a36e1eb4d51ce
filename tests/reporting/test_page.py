import base64
import csv
import getpass
import re
import socket

import plotly.graph_objects as go
import pytest

from dementia_lightning.evaluation.intervals import Estimate
from dementia_lightning.reporting.grouping import groups
from dementia_lightning.reporting.page import Figure, Section, Table, render
from dementia_lightning.reporting.report import chapter
from dementia_lightning.reporting.sweep import report_sweep
from dementia_lightning.runs.sweep import Sweep
from tests.reporting.sweeps import GRID, add_baselines, add_run, cohort

MARKER = "zqmarker"
SITE = "</script><script>console.error('ran')</script>"
LABEL = "<a href='x'>MCI</a>"


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    sweep = Sweep(tmp_path_factory.mktemp(MARKER))
    people = cohort(prefix=f"=1+1{MARKER}").replace({"site": {"North": SITE}})
    for n in (0, 1, 3, 4):
        add_run(sweep, {**GRID[n], "data": "bsl"}, people, signal=n / 2, info={"synthetic": True})
    add_baselines(sweep, people, info={"synthetic": True})
    add_run(sweep, {**GRID[6], "data": "bsl"}, info={"status": "failed", "error": MARKER})
    add_run(sweep, {"model": "svm"}, people, info={"comparable": "earlier"})
    for run in sweep.runs():
        run.update(labels=["=normal", LABEL])
    report_sweep(sweep)
    return sweep


def test_the_page_and_its_downloads_name_no_person_path_or_machine(sweep):
    page = (sweep.path / "report.html").read_text()
    own = page.partition("</main>")[0]
    downloads = [base64.b64decode(found).decode() for found in re.findall('base64,([^"]*)', own)]
    assert len(downloads) > 10
    readable = re.sub('base64,[^"]*', "", own).partition("<body>")[2]
    for text in (readable, *downloads, (sweep.path / "comparison.json").read_text()):
        words = set(re.findall(r"[\w-]+", text))
        assert not {socket.gethostname(), getpass.getuser()} & words
        assert MARKER not in text
    assert MARKER not in page


def test_every_figure_is_valid_plotly(sweep):
    parts = [part for section in chapter(groups(sweep)[0]).sections for part in section.parts]
    figures = [go.Figure(part.plain()) for part in parts if isinstance(part, Figure)]
    assert len(figures) > 12
    assert all(figure.data for figure in figures)


def test_exports_keep_text_as_text_and_numbers_whole():
    table = Table("50% & more", [{"site": "=1+1", "a_b": Estimate(-0.123456, -0.5, 0.25), "n": 3}])
    assert list(csv.DictReader(table.csv().splitlines())) == [
        {"site": "'=1+1", "a_b": "-0.123456", "a_b low": "-0.5", "a_b high": "0.25", "n": "3"}
    ]
    assert r"a\_b" in table.latex()
    assert r"\caption{50\% \& more}" in table.latex()
    assert "-0.12 (-0.50 to 0.25)" in table.latex()


def test_the_shell_escapes_any_pages_text():
    page = render("base.html", SITE, sections=[Section(SITE, [SITE, Table(SITE, [{SITE: SITE}])])])
    assert SITE not in page
    assert page.count("&lt;/script&gt;") > 5


def test_the_page_works_offline_in_a_browser(sweep, browser):
    page = browser.new_context(offline=True, viewport={"width": 390, "height": 800}).new_page()
    errors, requests = [], []
    page.on("console", lambda message: errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: requests.append(request.url))
    address = (sweep.path / "report.html").as_uri()
    page.goto(address)

    board = page.locator("table").first
    column = board.locator("th").all_inner_texts().index("AUROC") + 1
    for descending in (False, True):
        board.get_by_role("button", name="AUROC").click()
        *cells, failed = board.locator(f"td:nth-child({column})").all_inner_texts()
        aurocs = [float(cell.split()[0]) for cell in cells]
        assert (aurocs, failed) == (sorted(aurocs, reverse=descending), "")
        assert len(set(aurocs)) > 3

    page.locator("summary").click()
    for plot in page.locator(".plot").all():
        plot.scroll_into_view_if_needed()
        plot.locator(".main-svg").first.wait_for()
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert page.get_by_role("cell", name=SITE).count() == 2
    assert page.locator(".plot a").count() == 0
    assert LABEL in page.locator(".plot text").all_text_contents()

    for control, expected in {"SVG": ">synthetic<", "CSV": "AUROC low", "LaTeX": "toprule"}.items():
        with page.expect_download() as download:
            page.get_by_text(control, exact=True).first.click()
        assert expected in download.value.path().read_text()
    assert errors == []
    assert [url for url in requests if not url.startswith(("blob:", "data:"))] == [address]
