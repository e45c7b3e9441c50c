"""The first page's verdicts, the flow, the coefficients, the checklists and the files for a manuscript."""

import io
import re
from types import SimpleNamespace

import docx
import numpy as np
import pandas as pd
import pytest
from pylatexenc.latex2text import LatexNodes2Text
from scipy import stats
from scipy.special import expit

from mccprs.book import page as page_module
from mccprs.book.chapters import Chapter, tags
from mccprs.book.page import Page
from mccprs.cohorts.study import load_study
from mccprs.evaluation.validity import share
from mccprs.figures.documents import latex_table, word_table
from mccprs.figures.style import apply_theme
from mccprs.figures.tables import characteristics_layout


def definitions(name):
    names = {}
    for cell in Chapter.read(name).code_cells:
        if "definitions" in tags(cell):
            exec(cell.source, names)
    return SimpleNamespace(**names)


@pytest.fixture
def first_page(study_file, monkeypatch):
    """The first page's sentences and tables, for a study with these people and keys."""

    def text(people, **keys):
        shown, chapter = [], Chapter.read("study_summary")
        monkeypatch.setattr(page_module, "_show", lambda output, **_: shown.append(output.data))
        names = chapter.defaults | {"study": str(study_file(people, **keys))}
        for cell in chapter.code_cells[1:]:
            exec(cell.source, names)
        page = re.sub(r"<[^>]+>|\\", "", "\n".join(shown))
        assert not re.search(r"\bnan\b|not available", page)
        return page

    return text


def test_a_shifted_population_is_told_to_calibrate_and_a_small_one_to_collect(first_page, people):
    small = people.drop(people.query("ancestry != 'North'").index[350:])
    home, away = first_page(small).split("**event in ")[1:]
    assert "They improve the ranking" in home
    assert "Calibrate in this population" not in home
    assert "Risks are too low" in away
    assert "of cases, clearly above alpha" in away
    assert "Calibrate in this population" in away
    cases = small.query("ancestry != 'North'")["event"].sum()
    assert f"Collect about {100 - 5 * round(cases / 5)} more cases" in away


def test_noise_gets_no_verdict(first_page, people):
    page = first_page(people.assign(prs=np.random.default_rng(0).normal(size=len(people))))
    assert "Not clearly better than chance" in page
    assert not re.search("Better than|They improve|clearly above", page)


def test_a_bare_study_says_nothing_of_scores(first_page, people):
    keys = dict.fromkeys(["scores", "pcs", "population", "train", "test"])
    page = first_page(people, covariates=["prs"], min_count=0, **keys)
    assert f"1,500 people, of whom {people['event'].sum()} are cases" in page
    assert not re.search(r"The scores|\bgain|Odds ratio", page)


def test_an_unknown_prevalence_gets_no_verdict_on_risk(first_page, people):
    page = first_page(people, case_control=True)
    assert "No risk can be judged" in page
    assert "The mean risk" not in page


def test_an_outcome_that_takes_time_names_its_horizon(first_page, people):
    years = np.random.default_rng(0).uniform(0.1, 12, len(people)).round(2)
    page = first_page(people.assign(years=years), time="years", horizon=5)
    assert "whose outcome at time 5 is known" in page
    assert "Hazard ratio" in page


def test_a_given_risk_is_judged_as_it_is(first_page, people):
    true = expit(people["prs"] + (people["ancestry"] != "North") - 1.5)
    page = first_page(people.assign(risk=true**0.4), given_risk="risk")
    assert page.count("Risks are too high") == 2
    assert "no coefficients" in page
    assert not re.search("[Tt]rained", page)


def test_a_reversed_given_score_is_called_backwards(first_page, people):
    keys = dict.fromkeys(["scores", "pcs", "covariates"])
    page = first_page(people.assign(prs=-people["prs"]), given_score="prs", **keys)
    assert page.count("Backwards") == page.count("No risk can be judged") == 2


def test_boosted_trees_show_no_coefficients(first_page, people):
    page = first_page(people, estimator="lightgbm", test=["South East"])
    assert "boosted trees" in page
    assert "Coefficients of the model" not in page


def test_enough_cases_by_the_beta_distribution():
    def safe(n):
        ranks = (n + 1) // 20
        return stats.beta.sf(0.1, ranks, n + 1 - ranks) <= 0.025

    enough = int(definitions("study_summary").enough_people(0.05, 0.1))
    assert all(safe(n) for n in range(enough, 2000))
    assert not all(safe(n) for n in range(enough - 5, enough))


@pytest.mark.parametrize("slack", [0, 2])
def test_subgroups_at_alpha_are_seldom_named(slack):
    failing_groups, rng = definitions("study_summary").failing_groups, np.random.default_rng(0)
    n, step = np.full(30, 60), 5 if slack else 1

    def named(rates):
        groups = pd.DataFrame({"n_cases": n, "n_controls": n, "alpha": 0.05, "slack": slack})
        for name in ("error_cases", "error_controls"):
            errors = step * np.round(rng.binomial(n, rates) / step)
            groups = groups.assign(**share(name, errors, n))
        return len(failing_groups(groups))

    assert np.mean([named(0.05) > 0 for _ in range(100)]) <= 0.05
    assert named(np.r_[0.5, np.zeros(29)]) == 2


def test_the_flow_accounts_for_every_row(people, study_file):
    years = np.where(people["event"], np.linspace(0.1, 4.9, 1500), np.linspace(5.1, 12, 1500))
    table = people.assign(family=people["id"], years=years, event=people["event"].astype("Int64"))
    north, away = (table.index[table["ancestry"] == name] for name in ("North", "South East"))
    table.loc[away[:7], ["event", "years"]] = np.nan
    table.loc[away[7:18], ["event", "years"]] = 0, 1.0
    table.loc[away[18:21], "family"] = table.loc[north[0], "id"]
    table.loc[away[21:34], "ancestry"] = "Elsewhere"
    page = Page(str(study_file(table, family="family", time="years", horizon=5)))
    cases = table.loc[away[34:], "event"].sum()
    fates = ["no_outcome", "censored", "related", "unused", "n_cases", "n_controls"]
    exact = page.analysis.table("flow")
    assert exact.loc[1, fates].tolist() == [7, 11, 3, 0, cases, len(away) - 34 - cases]
    assert exact["people"].sum() + page.analysis.table("exclusions")["people"].sum() == 1500
    np.testing.assert_array_equal(
        page.results("flow").loc[1, fates[:4]].astype(float), [5, 10, np.nan, 0]
    )


def test_no_subtraction_in_the_flow_gives_a_withheld_count(people, study_file):
    def drawn(outsiders):
        extra = people[:outsiders].assign(ancestry="Elsewhere", id=people["id"][:outsiders] + "9")
        page = Page(str(study_file(pd.concat([people, extra]), min_count=20)))
        flow = page.results("flow").assign(training="training", unknown="outcome unknown")
        figure = definitions("study_summary").flow_diagram(page.results("exclusions"), flow)
        return [" ".join(text.get_text().split()) for text in figure.axes[0].texts]

    apply_theme()
    assert drawn(1) == drawn(19)
    assert drawn(1)[1] == "Left out population not in train or test: withheld"
    assert drawn(23)[1] == "Left out population not in train or test: 25"


def test_coefficients_give_the_models_score_and_hide_a_rare_category(people, study_file):
    table = people.assign(
        rare=np.isin(people.index, people.query("ancestry == 'North'").index[:3]) * 1
    )
    page = Page(str(study_file(table, covariates=["age", "rare"])))
    intercept, *slopes = page.analysis.table("coefficients")["coefficient"]
    X = page.analysis.cohort.X.to_numpy()
    scores = page.analysis.model("North", "event").fold_scores(X).mean(axis=0)
    assert intercept + X @ slopes == pytest.approx(scores)
    shown = page.results("coefficients").set_index("variable")["coefficient"]
    assert shown.index[shown.isna()].tolist() == ["rare"]


def test_a_shared_mean_has_no_false_decimal(people, study_file):
    def age(**keys):
        table, _ = characteristics_layout(
            Page(str(study_file(people, **keys))).results("characteristics")
        )
        return table.set_index("variable").loc["age", "group_1"]

    north = people.query("ancestry == 'North'")["age"]
    assert age() == f"{north.mean():.0f} ({north.std():.1f})"
    assert age(min_count=0) == f"{north.mean():.1f} ({north.std():.1f})"


def test_the_checklists_have_every_item_and_claim_only_what_was_done(people, study_file):
    chapter = definitions("validation")
    # The study file also lists South East, which was skipped.
    analysed = pd.DataFrame({"train": ["North"], "test": ["North"], "outcome": ["event"]})

    def answers(**keys):
        known = chapter.facts(load_study(study_file(people, **keys)), analysed)
        return chapter.checklist(chapter.TRIPOD, known).set_index("item")["run"]

    parts = {3: 3, 5: 2, 6: 3, 8: 3, 9: 3, 12: 7, 18: 6, 20: 3, 23: 2, 27: 3}
    numbers = [f"{n}{part}" for n in range(1, 28) for part in "abcdefg"[: parts.get(n, 0)] or [""]]
    assert answers().index.tolist() == numbers
    assert [item[0] for item in chapter.PRS_RS] == [str(n) for n in range(1, 23)]
    assert answers()["4"].endswith("Trained on North; tested in North.")
    assert answers()["17"] == ""
    assert "neither removed" in answers()["12a"]
    assert "share a fold" in answers(family="household")["12a"]
    assert "North" in answers(prevalence={"North": 0.1})["5a"]
    assert "3 years" in answers(source="ukb", follow_up_years=3)["8a"]
    assert "scores" not in answers(scores=None)["12e"]


def test_names_stay_text_in_word_and_latex():
    names = [r"\input{x} & 5% #1 $a_b$", "[first]", "*star", "<w:p> é → {x}"]
    rows = [["Name", "n"], *([name, "5"] for name in names)]
    document = docx.Document(io.BytesIO(word_table(rows, "A\x07caption")))
    assert [row.cells[0].text for row in document.tables[0].rows[1:]] == names
    assert document.paragraphs[0].text == "A caption"
    body = latex_table(rows, "Caption").decode().split("\\endhead\n")[1].splitlines()[:4]
    assert all(line.startswith("{") and line.count(" & ") == 1 for line in body)
    read = [LatexNodes2Text().latex_to_text(line.split(" & ")[0]) for line in body]
    assert read == names
