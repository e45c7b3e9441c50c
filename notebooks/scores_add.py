# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # What do the scores add?
#
# A polygenic score sums a person's risk alleles. A model that includes such scores may predict well, but so may age and
# sex alone, and a clinic knows those for free. The fair test is to fit the same model twice, with the scores and without
# them, and to judge both on the same new people. The difference is the *gain*.

# %% [markdown]
# :::{admonition} In this chapter
# :class: goals
# - Measure the gain in ranking, in accuracy, in decisions and in single labels.
# - Explain why a score with a significant odds ratio can add almost nothing.
# - Check whether a predicted risk can be taken at its word.
# :::

# %% tags=["parameters", "hide-input", "any-study"]
study = "simulated"  # or "nhanes", or the path of a study file
train = "ADVANCE"
test = "WB"
outcome = "low_egfr"
# None keeps the study's own value.
alpha = None
folds = None
seed = None
outcomes = None
penalty = None
l1_ratio = None
combine = None
horizon = None
fresh = 60_000  # simulated people behind each true value

# %% tags=["hide-input"]
import pandas as pd

from mccprs.book.page import Page
from mccprs.figures import plots

page = Page(
    study,
    alpha=alpha,
    folds=folds,
    seed=seed,
    outcomes=outcomes,
    penalty=penalty,
    l1_ratio=l1_ratio,
    combine=combine,
    horizon=horizon,
)
alpha, seed = page.study.alpha, page.study.seed
train, test, outcome = page.comparison(train, test, outcome)

GAINS = {
    "auroc_gain": "AUROC",
    "brier_gain": "Brier score",
    "net_benefit_gain": "Net benefit",
    "single_label_gain": "Single labels",
}


def with_ends(table):
    """Name an estimate's interval as the figures expect."""
    return table.rename(columns={"low": "estimate_low", "high": "estimate_high"})


# %% [markdown]
# ## Four ways to be better
#
# A *case* is someone who had the outcome, and a *control* is someone who did not. Each gain is signed so that above 0
# favours the scores.
#
# | Measure | What it is | The question it answers |
# |---|---|---|
# | AUROC | The chance that a random case scores above a random control | Are people put in a better order? |
# | Brier score | The mean squared difference between the outcome, 0 or 1, and the risk | Are the risks nearer the truth? |
# | Net benefit | Cases found per person by acting above a risk threshold, less false alarms at the rate that the threshold implies {cite:p}`vickers2019` | Are decisions better? |
# | Single labels | The share called `case` or `control`, when a share *alpha* of each class may lose its true label | Are fewer left `uncertain`? |
#
# Single labels can be bought with errors: even a lottery gives some. So we hold both models to an error of exactly
# alpha in the cases and in the controls before we count. Both models also have their risks *calibrated locally*: rescaled
# to the outcomes of the test population, each person's by other people's.

# %% [markdown] tags=["paper"]
# ## Fit with the scores, and without
#
# We use the [simulated cohorts](cohorts.ipynb), because there we can check each estimate against the truth. They stand
# for the ADVANCE trial and for White British (WB), South Asian (SA) and African or Caribbean (AFR) people. The model
# without scores keeps sex, age at diagnosis, duration of diabetes and the principal components (PCs) of ancestry.

# %% tags=["hide-input", "paper"]
import numpy as np
from scipy.special import ndtr, ndtri
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from mccprs import MCCPClassifier
from mccprs.book.page import SIMULATED
from mccprs.cohorts.simulator import Simulator
from mccprs.conformal.elastic_net import ElasticNetLogistic
from mccprs.conformal.risk import RiskCurve
from mccprs.evaluation.accuracy import accuracy
from mccprs.evaluation.decisions import local_risk, net_benefit
from mccprs.evaluation.design import STRANGERS
from mccprs.figures.tables import interval

simulated = page.simulated
cohort, settings = simulated.cohort, simulated.study
elsewhere = [key for key in simulated.plan.keys if key[0] != key[1]]
source, target, disease = max(
    elsewhere, key=lambda key: (key[2] == outcome, key[0] == train, key[1] == test)
)
exact = simulated.table("performance").query(
    "train == @source and outcome == @disease and model == 'full' and group == 'all'"
)
reported = exact.query("test == @target and method == 'local'").set_index("metric")
threshold = reported.loc["net_benefit_gain", "threshold"]
page.say(
    "We predict {disease}, training in {source} and testing in {target}. Net benefit is taken at a threshold of "
    "{threshold:.0%}, near the share of cases there, and alpha is {alpha:g}.",
    disease=disease,
    source=source,
    target=target,
    threshold=threshold,
    alpha=alpha,
)

# %% tags=["paper"]
training, testing = (
    cohort.labelled(source, disease),
    cohort.labelled(target, disease),
)
SCORES = list(settings.scores)
CLINICAL = [name for name in training.X if name not in SCORES]


def fit(X):
    base = ElasticNetLogistic(
        settings.penalty, settings.l1_ratio, random_state=seed
    )
    return MCCPClassifier(base, settings.folds, random_state=seed).fit(
        X, training.y
    )


def score_of(model, people):
    return model.mean_score(people[model.feature_names_in_])


models = {"with": fit(training.X), "without": fit(training.X[CLINICAL])}

# %% [markdown] tags=["paper"]
# Each measure is one line. For single labels we cut the model's output twice. Under the low cut lies a share alpha of the
# cases, so anyone there loses the label "case". The high cut does the same for controls.


# %% tags=["paper"]
def measure(y, score, risk):
    low = np.quantile(score[y == 1], alpha, method="inverted_cdf")
    high = -np.quantile(-score[y == 0], alpha, method="inverted_cdf")
    return {
        "AUROC": roc_auc_score(y, score),
        "Brier score": np.mean((y - risk) ** 2),
        "Net benefit": net_benefit(risk >= threshold, y, threshold),
        "Single labels": np.mean((score <= low) != (score >= high)),
    }


def compare(y, scores, risks):
    table = pd.DataFrame(
        {name: measure(y, scores[name], risks[name]) for name in scores}
    )
    better = [1, -1, 1, 1]  # a lower Brier score is better
    return table.assign(gain=(table["with"] - table["without"]) * better)


def judge(models, X, y):
    scores = {name: score_of(model, X) for name, model in models.items()}
    risks = {
        name: local_risk(one, y, STRANGERS, seed) for name, one in scores.items()
    }
    return scores, risks


scores, risks = judge(models, testing.X, testing.y)
worked = compare(testing.y, scores, risks)
worked.round(4)

# %% [markdown] tags=["paper"]
# The gains are *paired*: both models meet the same people, so a person who is hard to predict is hard for both, and much
# of the luck cancels. Judge a gain by its own interval, and never by whether the two models' intervals overlap.
#
# ## Is that the true gain?
#
# The true gain is what these two fitted models would show in endlessly many people. The simulator can draw nearly enough.

# %% tags=["paper"]
world, rng = Simulator(seed), np.random.default_rng(seed)


def true_gains(people):
    people = people.dropna(subset=disease)
    y = people[disease].to_numpy(int)
    scores = {name: score_of(model, people) for name, model in models.items()}
    risks = {name: RiskCurve.fit(one, y).risk(one) for name, one in scores.items()}
    return compare(y, scores, risks)["gain"]


drawn = {
    name: world.draw(world.populations[name], fresh, rng) for name in settings.test
}
truth = pd.DataFrame(
    {name: true_gains(drawn[name]) for name in drawn if name != source}
)

# %% tags=["hide-input", "paper", "slide"]
beside = exact.query(
    "method == 'local' and metric in @GAINS and test in @truth.columns"
)
beside = with_ends(beside).assign(measure=beside["metric"].map(GAINS))
beside = beside.join(truth.unstack().rename("true"), on=["test", "measure"])
page.figure(
    plots.dots(
        pd.concat(
            [
                beside.assign(kind="Estimate, with its 95% interval"),
                beside[["test", "measure"]].assign(
                    estimate=beside["true"], kind="Truth"
                ),
            ]
        ).drop(columns="train"),
        "estimate",
        "test",
        hue="kind",
        panel="measure",
        reference=0,
        share=False,
        xlabel="Gain from the scores",
    ),
    "Estimated and true gains for {disease}, in each test population. The truth comes from {fresh:n} fresh people.",
    alt="Four panels of gains. The true values lie near the estimates, whose intervals are wide in the small populations.",
    data=SIMULATED,
    disease=disease,
    fresh=fresh,
)
page.say(
    "**{held} of these {total} intervals hold the truth.** In {test}, with {n_cases:n} cases, the gain in AUROC is "
    "estimated at {estimate:.3f} ({estimate_low:.3f} to {estimate_high:.3f}), and is truly {true:.3f}. Fewer cases give "
    "a wider interval, so a small study can miss a real gain.",
    held=beside.eval("estimate_low <= true <= estimate_high").sum(),
    total=len(beside),
    **beside.query("test == @target and metric == 'auroc_gain'").iloc[0],
)

# %% [markdown] tags=["paper"]
# ## Does the gain travel?
#
# A score's weights come from a *discovery* study, most often of people of European ancestry. Its variants are mostly
# markers that lie near the causal ones, and they track those less well as ancestry moves away {cite:p}`ding2023`. The
# populations above differ in age and prevalence too. To isolate the tracking, we keep one set of people, who are like the
# discovery study, and blur their scores. *Tracking* is the correlation that is left between a score and the causes behind it.

# %% tags=["paper"]
alike = drawn["WB"]
centre, spread = alike[SCORES].mean(), alike[SCORES].std()
blur = spread.to_numpy() * rng.standard_normal((fresh, len(SCORES)))


def blurred(tracking):
    kept = tracking * (alike[SCORES] - centre)
    return alike.assign(**(centre + kept + np.sqrt(1 - tracking**2) * blur))


along = pd.DataFrame({r: true_gains(blurred(r)) for r in (1, 0.85, 0.65, 0.5)})

# %% tags=["hide-input", "paper", "slide"]
tracking = {name: world.populations[name].tagging for name in drawn}
lost = along.unstack().rename_axis(["tracking", "measure"]).reset_index(name="gain")
page.figure(
    plots.curves(
        lost.assign(lost=1 - lost["tracking"]),
        "lost",
        "gain",
        panel="measure",
        marks=pd.DataFrame({"lost": [1 - one for one in tracking.values()]}),
        reference=0,
        percent="x",
        share="x",
        xlabel="Tracking lost, with distance from the discovery ancestry",
        ylabel="Gain from the scores",
    ),
    "The true gain as the scores lose track of the causes. Dotted lines mark, from the left, where the simulator puts {names}.",
    alt="Each of the four gains falls as ancestry moves away from that of the discovery study.",
    data=SIMULATED,
    names=sorted(tracking, key=tracking.get, reverse=True),
)
near, far = along.loc["AUROC", [1, 0.65]]
page.say(
    "**{verdict}** The gain in AUROC is {near:.3f} with full tracking, and {far:.3f} at 0.65. The risks were calibrated afresh "
    "at each step: that can mend the level of a risk, but cannot restore information that a score has lost.",
    verdict="Only in part." if far < near else "In this run it does.",
    near=near,
    far=far,
)

# %% [markdown] tags=["paper"]
# ## Does noise show a gain?
#
# A way of measuring gains must also find none where there is none. We shuffle the scores among the people, which keeps
# their distribution and cuts their link to disease, and then do everything again.


# %% tags=["paper"]
def shuffled(X):
    X = X.copy()
    X[SCORES] = rng.permutation(X[SCORES].to_numpy())
    return X


def gain_from_noise():
    rivals = models | {"with": fit(shuffled(training.X))}
    return compare(testing.y, *judge(rivals, shuffled(testing.X), testing.y))[
        "gain"
    ]


noise = pd.DataFrame({f"noise {number}": gain_from_noise() for number in (1, 2, 3)})
noise.assign(real=worked["gain"]).round(4)

# %% tags=["hide-input", "paper"]
page.say(
    "**{verdict}** At best it changes the AUROC by {best:+.4f}, against {real:+.4f} for the real scores. Noise tends to lose a "
    "little, because the model spends some weight on it. It would seem to help if we judged the model on the people that "
    "it was fitted to.",
    verdict="No." if noise.loc["AUROC"].max() <= 0 else "Only by chance.",
    best=noise.loc["AUROC"].max(),
    real=worked.loc["AUROC", "gain"],
)

# %% [markdown]
# ## What do the scores add in this study?

# %%
performance = with_ends(page.results("performance")).query("group == 'all'")
gains = performance[performance["metric"].isin(GAINS)]

# %% tags=["hide-input"]
page.report_skipped()
ranking = gains.query("method == 'local' and metric == 'auroc_gain'")
ranking = ranking.dropna(subset="estimate")
if not page.design.scores:
    page.say("**This study lists no `scores`,** so there is no gain to measure.")
elif ranking.empty:
    page.say(
        "**This book cannot say:** no test population has enough cases and controls."
    )
else:
    clear = (ranking["estimate_low"] > 0).sum()
    if len(ranking) == 1:
        verdict = (
            "They improve the ranking." if clear else "No gain in ranking is clear."
        )
        lead = "The gain in AUROC is"
    else:
        verdict = f"They clearly improve the ranking in {clear or 'none'} of {len(ranking)} comparisons."
        lead = "The largest gain in AUROC is"
    page.say(
        "**{verdict}** {lead} {estimate:2} (95% interval {estimate_low:2} to {estimate_high:2}), for {outcome} in {test}, "
        "trained in {train}. A gain is clear if its interval lies above 0. An interval that spans 0 leaves the question "
        "open, and does not show that the scores are useless.",
        verdict=verdict,
        lead=lead,
        **ranking.loc[ranking["estimate"].idxmax()],
    )
    page.figure(
        plots.dots(
            ranking,
            "estimate",
            "comparison",
            panel="outcome",
            reference=0,
            xlabel="Gain in AUROC",
        ),
        "The gain in AUROC from the scores, with 95% intervals. Each row is a training and a test population.",
        alt="The gain in AUROC for each outcome and population, against a line at zero.",
    )

# %% [markdown]
# ## Is a significant odds ratio enough?
#
# No. Papers often report a score's *odds ratio per SD*: how much the odds of disease multiply when the score rises by one
# standard deviation and the other predictors stay put. (With follow-up it is a *hazard ratio*, of rates in place of
# odds.) With enough people, a tiny ratio is significantly above 1. That shows that the score is related to the disease,
# and not that it tells cases from controls {cite:p}`pepe2004`.

# %% tags=["paper"]
inputs = (testing.X - testing.X.mean()) / testing.X.std()


def odds_ratio(name):
    regression = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-8)
    return np.exp(regression.fit(inputs[[name, *CLINICAL]], testing.y).coef_[0, 0])


ratios = pd.Series({name: odds_ratio(name) for name in SCORES})

# %% [markdown] tags=["paper"]
# What is such a ratio worth? Suppose that a model's output is normal in each class, with the cases $d$ standard deviations above the
# controls. Its AUROC is then $\Phi(d/\sqrt2)$, where $\Phi$ is the normal distribution function. An independent score with
# a log odds ratio of $\beta$ does not add $\beta$ to that distance. It adds at a right angle, making it
# $\sqrt{d^2+\beta^2}$. So halving a small $\beta$ leaves a quarter of its gain, and the better the clinical model, the less
# there is to gain.

# %% tags=["paper", "worked"]
clinical_auroc = worked.loc["AUROC", "without"]
distance = np.sqrt(2) * ndtri(clinical_auroc)


def expected_gain(ratio):
    return ndtr(np.hypot(distance, np.log(ratio)) / np.sqrt(2)) - ndtr(
        abs(distance) / np.sqrt(2)
    )


# %% tags=["hide-input", "paper"]
each = with_ends(exact.query("test == @target and metric == 'odds_ratio_per_sd'"))
each = each.assign(gain=each["score"].map(expected_gain(ratios)))
each = each.sort_values("estimate", ascending=False)
page.table(
    each,
    [
        ("Score", "{score}"),
        interval("Odds ratio per SD", "estimate"),
        ("Gain in AUROC that it implies", "{gain:.4f}"),
    ],
    "Odds ratios, and what they are worth. Each score is added alone to the clinical predictors, for {disease} in {target}.",
    data=SIMULATED,
    disease=disease,
    target=target,
)
significant = each.query("estimate_low > 1")
if len(significant):
    page.say(
        "The weakest score whose interval lies above 1 has a ratio of {estimate:.2f} ({score}). It would raise the AUROC from "
        "{before:.3f} to about {after:.3f}.",
        before=clinical_auroc,
        after=clinical_auroc + significant["gain"].iloc[-1],
        **significant.iloc[-1],
    )

# %% tags=["hide-input"]
effects = performance[performance["metric"].str.endswith("_per_sd")]
effects = effects.drop_duplicates(["test", "outcome", "score"])
if effects["estimate"].notna().any():
    page.table(
        effects.assign(kind=effects["metric"].str.split("_").str[0]),
        [
            "outcome",
            "test",
            ("Score", "{score}"),
            ("Ratio of", "{kind}"),
            ("Per SD", "{estimate:2} ({estimate_low:2} to {estimate_high:2})"),
        ],
        "Every score's ratio per SD, with its 95% interval. Each allows for the covariates and PCs, and not for the other scores.",
    )

# %% [markdown]
# ## Can the risk be taken at its word?
#
# A gain says that one model beats another, and not that either is right. A risk is *calibrated* if, of the people who are
# told 10%, about 10% are cases. Two numbers sum that up, on the scale of log-odds. The *calibration intercept* should be 0,
# and is negative when risks are too high. The *calibration slope* should be 1, and is less when they are too extreme.

# %% [markdown] tags=["paper"]
# Suppose that a published calculator gave us these people's risks. `accuracy` judges a risk as it stands, and refits
# nothing. We try a sound one, one that is three times too high, and one that gives the chance of staying well by mistake.

# %% tags=["paper"]
sound = risks["with"]
published = {
    "Sound": sound,
    "Three times too high": np.minimum(3 * sound, 0.99),
    "Reversed": 1 - sound,
}
verdicts = pd.DataFrame(
    {
        name: accuracy(testing.y, risk)["estimate"]
        for name, risk in published.items()
    }
)
verdicts.round(2)

# %% [markdown] tags=["paper"]
# The AUROC barely notices the tripling, which keeps people in order (we only cap the risk at 0.99). The mean risk and the intercept
# give it away. Reversal sends the AUROC under 0.5 and turns the slope negative. A regression on the published risk would
# have hidden both mistakes, by quietly mending them. To judge such a column in your own cohort, name it as `given_risk`
# in the [study file](../book/study-file.md).

# %% [markdown]
# A *calibration plot* shows the whole picture: a smooth curve of observed against predicted risk, which should follow the
# diagonal. We draw it for the risk as *transferred* from the training population, and after local calibration.

# %% tags=["hide-input", "slide"]
curves = page.results("calibration_curves").query(
    "train == @train and outcome == @outcome"
)
if len(curves):
    page.figure(
        plots.curves(
            curves.query("method != 'conditional'"),
            "predicted",
            "observed",
            hue="method",
            panel="comparison",
            diagonal=True,
            percent="xy",
            xlabel="Predicted risk",
            ylabel="Observed risk",
        ),
        "Calibration for {outcome}, with 95% bands. The transferred risk is the method called published. Under the "
        "diagonal, a risk is too high.",
        alt="Observed against predicted risk in each test population, as transferred and after local calibration.",
        outcome=outcome,
    )
means = performance.query("train == @train and outcome == @outcome")
means = means[means["model"] == page.design.model]
means = means.pivot_table("estimate", "test", ["metric", "method"])
means = means.reindex(
    columns=[
        ("observed", "local"),
        ("predicted", "published"),
        ("predicted", "local"),
    ]
)
means = means.set_axis(
    ["observed", "transferred", "local"], axis="columns"
).dropna()
means = means.query("observed > 0")
if means.empty:
    page.say(
        "**This book cannot say:** it has no observed risk to set beside a predicted one."
    )
else:
    ratio = means["transferred"] / means["observed"]
    off = ratio.combine(1 / ratio, max)
    page.say(
        "**{verdict}** In {test}{which}, {observed:2%} are cases. The mean risk is {transferred:2%} as transferred, and "
        "{local:2%} after local calibration.",
        verdict="On average, yes." if off.max() <= 1.25 else "Not as transferred.",
        test=off.idxmax(),
        which=", where it is furthest out" if len(means) > 1 else "",
        **means.loc[off.idxmax()],
    )

# %% [markdown]
# ## Every comparison
#
# The method `published` leaves the risks as transferred. Where they are too high, the scores can worsen the Brier
# score while they improve the ranking. The method `conditional`, if the study has it, also [calibrates along age, sex
# and the PCs](who_is_missed.ipynb). It asks what the scores add among people who are alike in those. `mccprs evaluate`
# writes all of this to `performance.csv`, for subgroups too.

# %% tags=["hide-input"]
if gains["estimate"].notna().any():
    shown = gains.dropna(subset="estimate")
    grid = shown.pivot(
        index=["outcome", "train", "test", "method"],
        columns="metric",
        values=["estimate", "estimate_low", "estimate_high"],
    )
    grid.columns = [
        value.replace("estimate", metric) for value, metric in grid.columns
    ]
    page.table(
        grid.round(5).reset_index().assign(note="too few people"),
        ["outcome", "comparison", "method"]
        + [
            (
                f"Gain: {header}",
                f"{{{name}:2}} ({{{name}_low:2}} to {{{name}_high:2}})",
            )
            for name, header in GAINS.items()
            if name in grid
        ],
        "Every gain, with its 95% interval. Single labels are at alpha = {alpha:g}, and net benefit is at a round threshold "
        "near each population's risk.",
        folded=True,
        alpha=alpha,
    )

# %% [markdown]
# ## Recap
#
# - Judge scores by what they add to the same model without them, in the same new people.
# - A significant odds ratio shows an association. The gain can still be too small to matter.
# - Measure the gain in each population, since it tends to shrink away from the ancestry in which the scores were made.
# - AUROC cannot see a risk that is too high for everyone. A calibration plot can.
#
# ## Limits
#
# A gain depends on its rival: scores add less to a model that already has good clinical measurements. The intervals treat
# both fitted models as fixed, so another training sample would give another true gain. They are approximate, and with
# many comparisons a few will clear 0 by chance. If the scores were made or tuned in the test people, every gain is
# overstated, and nothing here can detect that.

# %% [markdown] tags=["paper"]
# How fast the gain shrinks with ancestry is a setting of our simulator, and no estimate for any real group. The
# script `benchmarks/intervals.py` counts how often the intervals hold the truth, and how often noise shows a gain.
#
# ## Exercises

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise: reason
# :class: exercise
# A company reports an AUROC of 0.80 for "our polygenic model", which includes age and sex. Its score has an odds ratio of
# 1.2 per SD, with p < 0.000001. What do you ask for, and what do you expect to hear?
# :::

# %% [markdown] tags=["solution"]
# :::{admonition} Solution
# :class: dropdown solution
# Ask for the AUROC of age and sex alone in the same people, and for the paired gain with its interval. Expect little. An
# AUROC of 0.80 is a distance of 1.19, and log 1.2 is 0.18. Taking that away at a right angle leaves 1.18, which is an AUROC
# of 0.797. The small p-value mostly says that the study was large.
# :::

# %% [markdown] tags=["exercise"]
# :::{admonition} Exercise: code
# :class: exercise
# Could one score do the work of ten? Fit the clinical predictors with only the score that has the largest odds ratio in
# `ratios`, and store its gain in AUROC over the model without scores in `one_score_gain`. Why might it flatter that score?
# :::

# %% hint="Pass training.X[[ratios.idxmax(), *CLINICAL]] to fit, use score_of on testing.X, and subtract clinical_auroc." tags=["solution", "hide-cell"]
one_score = fit(training.X[[ratios.idxmax(), *CLINICAL]])
its_auroc = roc_auc_score(testing.y, score_of(one_score, testing.X))
one_score_gain = float(its_auroc - clinical_auroc)
page.say(
    "The test people chose the score and then judged it. A fair test chooses in the training population."
)
one_score_gain
