"""The report, as a browser shows it, and the commands that write pictures."""

import html
import re

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pytest

import kriglet as kg
from kriglet.cli import main

HOSTILE = "<script>alert(1)</script>"
LABELS = ['"><img src=missing.png onerror=alert(2)>', "{{ 7 * 7 }} 温度"]
REASON = "</td></table><h1>spilled</h1>"


@pytest.fixture(scope="module")
def study():
    study = kg.Study({HOSTILE: (0, 20), "kind": LABELS}, maximize="yield", seed=0)
    for x in range(20):
        study.add({HOSTILE: x, "kind": LABELS[x % 2]}, 100 - (x - 12) ** 2 - 5 * (x % 2))
    study.add({HOSTILE: 2.5, "kind": LABELS[0]}, state="failed", reason=REASON)
    study.add({HOSTILE: 3.5, "kind": LABELS[0]}, state="pending")
    return study


@pytest.fixture(scope="module")
def page(study, tmp_path_factory):
    return kg.report(study, tmp_path_factory.mktemp("report") / "report.html")


def text_of(path):
    body = path.read_text(encoding="utf-8").partition("<body>")[2]
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", body)).split())


def test_the_page_opens_with_the_answer(browser, page, study):
    browser.open(page)
    answers = dict(zip(browser.texts(".finding h2"), browser.texts(".answer"), strict=True))
    assert answers["The best settings"] == "The best so far is trial 12, which measured yield 100."
    assert answers["What matters"].startswith(f"{HOSTILE} matters most")
    assert answers["Whether the model can be trusted"].startswith("Yes")
    assert answers["Whether to go on"] == study.advice().splitlines()[0]
    value, low, high = map(float, re.findall(r"[\d.]*\d", answers["How sure that is"]))
    assert (value, low, high) == pytest.approx((study.best.value, *study.best.interval), abs=0.5)
    best, _, coming, kind = browser.texts("dd")
    assert len(study.trials) == 22
    expected = study.preview()[0].params
    assert (best, float(coming), kind) == (
        "12",
        pytest.approx(expected[HOSTILE], 1e-5),
        expected["kind"],
    )


def test_the_page_shows_every_figure_with_no_request_and_no_error(browser, page):
    browser.open(page)
    assert len(browser.texts("figcaption p")) == 5
    widths = browser.evaluate("Array.from(document.images, image => image.naturalWidth)")
    assert len(widths) == 9
    assert min(widths) > 0
    asked = [event["request"]["url"] for event in browser.seen("Network.requestWillBeSent")]
    assert [url for url in asked if not url.startswith("data:")] == [page.as_uri()]
    assert not browser.seen("Log.entryAdded", "Runtime.exceptionThrown", "Runtime.consoleAPICalled")


def test_the_users_text_stays_text(browser, page):
    browser.open(page)
    assert HOSTILE in browser.texts("th")
    assert {*LABELS, REASON} <= set(browser.texts("td"))
    assert len(browser.texts("script")) == len(browser.texts("h1")) == 1


def test_a_heading_sorts_by_value_with_blanks_last(browser, page, study):
    browser.open(page)
    column = browser.texts("#runs th").index("yield") + 1
    results = sorted(trial.results["yield"] for trial in study.trials[:20])
    for expected in (results, results[::-1]):
        browser.evaluate(f"document.querySelector('#runs th:nth-child({column}) button').click()")
        shown = browser.texts(f"#runs td:nth-child({column})")
        assert shown == [f"{value:g}" for value in expected] + ["", ""]
    assert browser.texts("#runs tbody tr:first-child.marked td")[0] == "12"


def test_the_page_fits_a_phone_and_prints_every_run(browser, page):
    browser.open(page, width=360)
    assert browser.evaluate("document.documentElement.scrollWidth") == 360
    assert browser.evaluate("Math.min(...Array.from(document.images, i => i.width))") > 300
    hidden = "(box => box.scrollHeight - box.clientHeight)(document.querySelector('.scroll'))"
    assert browser.evaluate(hidden) > 0
    browser.call("Emulation.setEmulatedMedia", media="print")
    assert browser.evaluate(hidden) == 0
    browser.call("Emulation.setEmulatedMedia", media="")


def test_a_model_of_noise_is_not_trusted_and_a_wild_row_is_named(rng, tmp_path):
    y = rng.normal(size=50)
    y[31] = 40
    before = dict(mpl.rcParams)
    model = kg.GP(kg.RBF(lengthscale=1, amplitude=0.1), noise=1, mean=0).condition(np.arange(50), y)
    text = text_of(kg.report(model, tmp_path / "model.html"))
    assert "No: it predicts no better than the average" in text
    assert "worth a check: row 31, counting from 0" in text
    assert dict(mpl.rcParams) == before
    assert not plt.get_fignums()


def test_error_bars_that_are_too_narrow_are_called_so(rng, tmp_path):
    x = np.linspace(0, 9, 80)
    gp = kg.GP(kg.RBF(lengthscale=2, amplitude=1), noise=0.03, mean=0)
    model = gp.condition(x, np.sin(x) + rng.normal(0, 0.1, 80))
    assert "its error bars are too narrow" in text_of(kg.report(model, tmp_path / "model.html"))


@pytest.mark.parametrize(
    ("results", "expected"),
    [
        ([], "No trial has a result"),
        ([None, None], "0 done, 2 failed"),
        ([42.0], "too few results to check"),
        ([6.5] * 4, "Every result is 6.5"),
    ],
)
def test_a_study_with_little_to_say_says_so(results, expected, tmp_path):
    study = kg.Study({"x": (1e9, 1e9 + 9)}, minimize="y", seed=0)
    for x, y in enumerate(results):
        study.add({"x": 1e9 + x + 0.25}, y, state="failed" if y is None else "done")
    text = text_of(kg.report(study, tmp_path / "report.html"))
    assert expected in text
    assert "Try these settings" in text
    assert "1000000000.25" in text or not results


def test_several_goals_list_their_front(tmp_path):
    study = kg.Study({"x": (0, 9)}, maximize="yield", minimize="cost", limits=["yield >= 2"])
    for x, (amount, cost) in enumerate([(1, 1), (3, 2), (2, 3), (5, 6)]):
        study.add({"x": x}, {"yield": amount, "cost": cost})
    text = text_of(kg.report(study, tmp_path / "report.html"))
    assert "These 2 are the best trade-offs" in text
    assert "trial yield cost x 3 5 6 3 1 3 2 1 " in text


def test_a_report_never_replaces_another_kind_of_file(study, tmp_path):
    (sheet := tmp_path / "runs.csv").write_text("precious")
    with pytest.raises(kg.KrigletError, match=r"\.html"):
        kg.report(study, sheet)
    assert sheet.read_text() == "precious"


@pytest.fixture
def sheet(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = "".join(f"{x},{50 - (x - 30) ** 2 / 20}\n" for x in range(0, 70, 10))
    (tmp_path / "runs.csv").write_text("heat,yield\n" + rows)


@pytest.mark.usefixtures("sheet")
def test_the_command_reports_on_a_sheet_a_model_and_a_study(tmp_path, capsys):
    assert main(["report", "runs.csv", "--maximize", "yield"]) == 0
    assert "row 5 of the sheet, which measured yield 50" in text_of(tmp_path / "runs-report.html")

    assert main(["fit", "runs.csv", "--target", "yield", "-o", "fitted"]) == 0
    assert main(["report", "fitted", "-o", "model.html", "--title", "Heat <b>"]) == 0
    assert text_of(tmp_path / "model.html").startswith("Heat <b> Rows: 7")
    assert main(["report", "fitted", "--maximize", "yield"]) == 2
    assert "--maximize is for campaigns" in capsys.readouterr().err

    kg.Study({"x": (0, 1)}, minimize="loss", path="study.db").add({"x": 0.5}, 3.0)
    stored = (tmp_path / "study.db").read_bytes()
    assert main(["report", "study.db"]) == 0
    assert "trial 0, which measured loss 3" in text_of(tmp_path / "study-report.html")
    assert (tmp_path / "study.db").read_bytes() == stored


@pytest.mark.usefixtures("sheet")
def test_plot_saves_the_format_that_its_name_asks_for(tmp_path, capsys):
    assert main(["fit", "runs.csv", "--target", "yield", "--plot", "fit.PNG"]) == 0
    assert (tmp_path / "fit.PNG").read_bytes().startswith(b"\x89PNG")
    assert main(["suggest", "runs.csv", "--maximize", "yield", "--plot", "next.svg"]) == 0
    assert "<!-- heat -->" in (tmp_path / "next.svg").read_text(encoding="utf-8")
    assert main(["fit", "runs.csv", "--target", "yield", "--plot", "fit.doc"]) == 2
    assert "end its name in '.png'" in capsys.readouterr().err


def test_a_study_that_goes_on_meanwhile_is_reported_as_it_stood(tmp_path):
    def basis(x):
        """Whenever the model is used, another result comes in."""
        if armed:
            study.add({"x": 0.9}, 7.0)
        return x

    armed = False
    study = kg.Study({"x": (0, 1)}, maximize="y", gp=kg.GP(mean=kg.Trend(basis=basis)), seed=0)
    study.add({"x": [0.1, 0.3, 0.5, 0.7], "y": [1, 3, 2, 1]})
    armed = True
    text = text_of(kg.report(study, tmp_path / "report.html"))
    assert len(study.trials) > 4
    assert "Runs: 4 done" in text
    assert "trial state x y 0 done 0.1 1 1 done 0.3 3 2 done 0.5 2 3 done 0.7 1 The model" in text
