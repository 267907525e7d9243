"""With no options, the scores are those that new rows will give, and nothing leaks."""

import json
import runpy
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from svm_cli.modelling.choosing.near_copies import near_copies
from svm_cli.modelling.intervals import error_quantiles, scored
from svm_cli.modelling.model_file import load_model_file
from svm_cli.modelling.scores import Predictions
from svm_estimators import SVC

trial = runpy.run_path(str(Path(__file__).with_name("generated.py")))["trial"]
DAYS = np.datetime64("2024-01-01") + np.arange(200)


@pytest.mark.parametrize("kind", ["independent", "grouped", "copied", "drifting"])
def test_intervals_hold_on_new_rows(kind, svm):
    found = trial(kind, 1, True, *svm.FIXED)
    assert found["r2 held"]
    others = range(2, 7) if kind == "drifting" else ()  # One period is one draw of the drift.
    coverages = [trial(kind, seed, True, *svm.FIXED)["coverage"] for seed in others]
    assert 0.8 < np.mean([found["coverage"], *coverages]) < 0.98
    assert found["stricter"] == (kind in ("grouped", "drifting"))


def test_a_recall_is_met_or_refused_with_the_best_that_can_be(svm):
    assert trial("rare", 0, False, "--min-recall", "0.9", *svm.FIXED)["aim met"]
    best = svm.fails("train", "t.csv", "--min-recall", 0.999, *svm.FIXED).split()[-1].rstrip(".")
    assert 0.9 < float(best) < 0.99
    assert f"recall of {best}" in svm.quick("t.csv", "--min-recall", best).out


def test_intervals_count_groups_and_drift():
    def width(errors, **structure):
        return np.ptp(scored("", Predictions(np.zeros(400), errors), **structure).intervals["mae"])

    random, groups = np.random.default_rng(0), np.arange(400) // 10
    errors = random.normal(size=40)[groups]
    assert width(errors) == pytest.approx(4.2 * np.abs(errors).std() / 20, rel=0.3)
    assert width(errors, cases=groups) > 2 * width(errors)
    drifting = np.linspace(0, 3, 400) + random.normal(size=400)
    assert width(drifting, times=np.arange(400.0)) > 4 * width(drifting)


@pytest.mark.usefixtures("one_round")
def test_copies_stay_on_one_side(svm, write_table):
    X, y = np.random.default_rng(0).normal(size=(100, 8)), np.arange(100) % 2
    path = write_table(np.tile(X, (3, 1)), np.tile(y, 3))
    outcome = svm.quick(path)
    assert "copies of a row (200)" in outcome.facts["Split"]
    assert outcome.score() < 0.75 < 0.9 < svm.quick(path, "--split-copies").score()


@pytest.mark.usefixtures("one_round")
@pytest.mark.parametrize(("noise", "is_shuffled"), [(0.1, True), (0.3, False)])
def test_visits_without_an_id_stay_on_one_side(noise, is_shuffled, svm, write_table):
    random = np.random.default_rng(0)
    who = (random.permutation(360) if is_shuffled else np.arange(360)) // 6
    X = random.normal(size=(60, 6))[who] + noise * random.normal(size=(360, 6))
    outcome = svm.quick(path := write_table(X, random.integers(2, size=60)[who]))
    assert outcome.facts["Split"].startswith("by sets of nearly equal rows")
    assert outcome.score() < 0.75 < 0.85 < svm.quick(path, "--no-group").score()


def test_a_wandering_log_without_a_time_is_split_in_stretches(svm, write_table):
    walks = np.cumsum(np.random.default_rng(0).normal(size=(500, 4)), axis=0)
    outcome = svm.quick(path := write_table(walks[:, :3], walks[:, 3]), "--regression")
    assert outcome.facts["Split"].startswith("by sets of nearly equal rows")
    assert outcome.score("R²") < svm.quick(path, "--regression", "--no-group").score("R²") - 0.1


@pytest.mark.parametrize("seed", range(5))
def test_independent_rows_are_no_near_copies_however_sorted_or_coarse(seed):
    X = np.random.default_rng(seed).normal(size=(400, 4))
    alike, classes = X[:, :1] + 0.2 * X, X + 6 * (np.arange(400) // 100)[:, None]
    for rows in X, np.exp(2 * X), np.round(5 * X[:, :2]), alike[alike[:, 0].argsort()], classes:
        assert near_copies(rows) is None


def test_prediction_intervals_allow_for_more_drift_only_if_there_is_some():
    errors, times = np.random.default_rng(0).normal(size=500), np.arange(500.0)
    assert np.quantile(error_quantiles(errors, times), 0.95) == pytest.approx(1.64, abs=0.15)
    later = errors + 5  # A model that lagged by 4 in its test lags by 5 in the next period.
    low, high = np.quantile(error_quantiles(errors + 4, times), [0.05, 0.95])
    assert np.mean((low < later) & (later < high)) > 0.9


def test_dates_become_the_time_a_weekday_or_an_error(svm, write):
    random = np.random.default_rng(0)
    x, order = random.normal(size=200), random.permutation(200)
    weekends = [["day", "x", "label"], *zip(DAYS, x, np.arange(200) % 7 > 4, strict=True)]
    outcome = svm("train", path := write(weekends), "--model", "m.svm", "-C", 4)
    assert outcome.facts["Split"].startswith("forwards in time by 'day'")
    assert svm(
        "predict", "m.svm", write("day,x\n2030-01-05,0\n2030-01-08,0\n", "n")
    ).predictions == [
        "True",
        "False",
    ]
    assert svm.quick(path, "--ignore", "day").facts["Split"].startswith("forwards")
    assert svm.quick(path, "--no-time").facts["Split"].startswith("at random")

    path = write([["day", "x", "label"], *zip(DAYS[order], x, order > 90, strict=True)])
    assert "--time 'day'; if dates like these" in svm.fails("train", path)
    assert svm.quick(path, "--numeric", "day").score() > 0.9


@pytest.mark.usefixtures("one_round")
def test_columns_that_give_the_label_away(svm, write):
    random, y = np.random.default_rng(0), np.arange(200) % 2
    reasons = np.where(y & (random.random(200) < 0.7), random.choice(["price", "moved"], 200), "")
    status = np.array(["new", "gone", "old", "lost"])[np.arange(200) % 4]
    rows = zip(random.normal(size=200), reasons, status, y, strict=True)
    outcome = svm.quick(path := write([["x", "reason", "status", "label"], *rows]))
    assert outcome.facts["Left out"] == "reason (its gaps give the label away)"
    assert "Column 'status' gives the label away" in outcome.err
    constant, linear, without = load_model_file(Path("m.svm")).history.baselines
    assert (constant.scores["accuracy"], linear.scores["accuracy"]) == (0.5, 1)
    assert without.title == "Without 'status'"
    assert without.scores["accuracy"] < 0.7
    assert "Left out" not in svm.quick(path, "--categorical", "reason").facts


def trained_on(table, svm, *options):
    table.round(3).to_csv("t.csv", index=False)
    svm.quick("t.csv", *options)
    return load_model_file(Path("m.svm")).schema


@pytest.mark.usefixtures("one_round")
def test_a_shuffled_id_without_a_name_is_the_group_and_an_age_is_not(svm):
    random = np.random.default_rng(0)
    who = random.permutation(300) // 4
    table = pd.DataFrame(random.normal(size=(75, 4))[who], columns=list("abcd"))
    table += 0.1 * random.normal(size=table.shape)
    table = table.assign(age=random.integers(20, 60, 75)[who], x7=who, label=who % 2)
    schema = trained_on(table, svm)
    assert (schema.group, [c.name for c in schema.left_out]) == ("x7", ["x7"])
    age = random.integers(20, 60, 300)
    schema = trained_on(pd.DataFrame({"age": age, "a": table["a"], "label": age > 40}), svm)
    assert (schema.group, schema.left_out) == (None, ())


@pytest.mark.usefixtures("one_round")
def test_a_measurement_whose_name_ends_in_a_person_stays_a_feature(svm):
    random = np.random.default_rng(0)
    years, spend, noise = random.integers(1, 30, size=(3, 300))
    table = pd.DataFrame({"years_as_customer": years, "spend_per_user": spend})
    schema = trained_on(table.assign(label=years + spend + noise / 5), svm, "--regression")
    assert schema.left_out == ()
    who = random.permutation(300) // 25
    table = pd.DataFrame({"test_subject": who, "x": spend, "label": random.normal(size=12)[who]})
    assert trained_on(table, svm, "--regression").group == "test_subject"


@pytest.mark.usefixtures("one_round")
def test_a_counter_is_the_time_only_if_the_label_drifts(svm):
    random, n = np.random.default_rng(0), np.arange(300)
    x, noise = random.normal(size=(2, 300))
    steady = pd.DataFrame({"x": x, "label": x + 0.3 * noise})
    drifting = steady.assign(label=steady["label"] + n / 60)
    for name, values in ("id", n), ("x2", 60 * n + n % 3):
        schema = trained_on(drifting.assign(**{name: values}), svm, "--regression")
        assert (schema.time, [c.name for c in schema.columns]) == (name, ["x"])
    assert trained_on(drifting.assign(id=n), svm, "--regression", "--no-time").time is None
    for options, names in ((), ["x"]), (("--numeric", "x2"), ["x", "x2"]):
        schema = trained_on(steady.assign(x2=60 * n), svm, "--regression", *options)
        assert (schema.time, [c.name for c in schema.columns]) == (None, names)
    for table in steady, steady.sort_values("x"), steady.sort_values("label"):
        schema = trained_on(table.assign(reading=n), svm, "--regression")
        assert schema.time is None
    assert [column.name for column in schema.columns] == ["x", "reading"]  # It may be a dose.
    numbered = table.assign(reading=n)[["reading", "x", "label"]]
    assert [column.name for column in trained_on(numbered, svm, "--regression").columns] == ["x"]


@pytest.mark.usefixtures("one_round")
@pytest.mark.parametrize(
    ("name", "kind", "is_time"),
    [
        ("population", "skewed", False),
        ("reaction_time", "bell", False),
        ("hr", "cycle", False),
        ("day", "cycle", False),
        ("day", "panel", True),
        ("odometer", "arrivals", True),
        ("created", "epoch", True),
        ("Time (s)", "skewed", True),
    ],
)
def test_cycles_and_sorted_measurements_are_no_clocks(name, kind, is_time, svm):
    random, n = np.random.default_rng(0), np.arange(300)
    skewed = np.sort(random.lognormal(13, 1, 300)).round()
    values = {
        "skewed": skewed,
        "bell": np.sort(random.normal(5, 1, 300)),
        "cycle": n % 24,
        "panel": n % 100,
        "arrivals": np.cumsum(random.integers(1, 90, 300)),
        "epoch": 1.7e9 + skewed,
    }[kind]
    x, noise = random.normal(size=(2, 300))
    label = 5 * pd.Series(values).rank(pct=True) + x + 0.3 * noise
    schema = trained_on(pd.DataFrame({"x": x, name: values, "label": label}), svm, "--regression")
    used = [column.name for column in schema.columns]
    assert (schema.time, used) == ((name, ["x"]) if is_time else (None, ["x", name]))


@pytest.mark.usefixtures("one_round")
def test_a_year_in_order_with_its_month_is_a_clock(svm):
    random, n = np.random.default_rng(0), np.arange(300)
    x, noise = random.normal(size=(2, 300))
    table = pd.DataFrame({"Year": 2020 + n // 120, "Month": 1 + n // 10 % 12, "x": x})
    table["label"] = x + 0.3 * noise + n / 60
    schema = trained_on(table, svm, "--regression")
    assert (schema.time, [c.name for c in schema.columns]) == ("Year", ["Month", "x"])
    assert trained_on(table.sample(frac=1, random_state=0), svm, "--regression").left_out == ()


@pytest.mark.usefixtures("one_round")
def test_a_few_slips_do_not_hide_telling_gaps(svm):
    random, y = np.random.default_rng(0), np.arange(400) % 5 == 0
    reason = np.where(random.random(400) < np.where(y, 0.85, 0.04), "price", "")
    table = pd.DataFrame({"x": random.normal(size=400), "reason": reason, "label": y})
    assert [column.name for column in trained_on(table, svm).left_out] == ["reason"]
    trained_on(table, svm, "--categorical", "reason")
    for name in "x", "reason":
        table.assign(**{name: ""}).to_csv("new.csv", index=False)
        assert f"{name!r} is empty, and training" in svm.fails("predict", "m.svm", "new.csv")
        assert len(svm("predict", "m.svm", "new.csv", "--extrapolate").rows) == 400


@pytest.mark.usefixtures("one_round")
def test_the_words_of_one_person_and_long_numbers_are_not_kept(svm):
    who = np.arange(120) // 3
    notes = [f"name{p} {'cough' if p % 2 else 'well'} 5550123 {n % 3}" for n, p in enumerate(who)]
    mail = [f"first{p % 8}.last{p}@example.org" for p in who]
    table = pd.DataFrame({"contact": mail, "notes": notes, "x": np.arange(120) % 7 / 2})
    schema = trained_on(table.assign(label=who % 2), svm, "--text", "notes")
    assert (schema.columns[0].words, schema.stem) == (("cough", "well"), 0)


@pytest.mark.usefixtures("one_round")
def test_gaps_in_a_part_of_a_class_are_a_category(svm, write):
    rows = ([["ZA", "BW", "MZ", "", "KE"][n % 5], n / 7 % 1, n % 5 < 2] for n in range(200))
    assert "Left out" not in svm.quick(write([["country", "x", "label"], *rows])).facts


@pytest.mark.usefixtures("one_round")
def test_the_model_file_names_nobody(svm, write):
    random = np.random.default_rng(0)
    rows = [[f"p{n // 3}@example.org", "ab"[n % 2], random.normal(), n // 2 % 2] for n in range(90)]
    rows[0][1] = "astronaut"
    svm.quick(write([["contact", "job", "x", "label"], *rows]))
    with zipfile.ZipFile("m.svm") as archive:
        text = archive.read("model.json").decode()
    assert "example.org" not in text
    assert "astronaut" not in text


@pytest.mark.usefixtures("one_round")
@pytest.mark.parametrize("n_classes", [2, 4])
def test_the_linear_kernel_is_saved_as_its_weights(n_classes, svm, write_table):
    y = np.arange(120) % n_classes
    X = np.random.default_rng(0).normal(size=(120, 3)) + y[:, None]
    options = "--kernel", "linear", "-C", 1, "--no-scale", "--metric", "accuracy"
    svm("train", write_table(X, y), "--model", "m.svm", *options)
    saved, whole = load_model_file(Path("m.svm")).machine, SVC(kernel="linear").fit(X, y)
    assert len(saved.support_vectors_) == n_classes * (n_classes - 1) // 2
    np.testing.assert_allclose(saved.decision_function(X), whole.decision_function(X), atol=1e-6)


@pytest.mark.usefixtures("one_round")
@pytest.mark.parametrize(
    ("n_classes", "options"), [(2, "--gamma 0.2"), (3, "--kernel linear --approximate")]
)
def test_the_prediction_is_the_likeliest_class(n_classes, options, svm, write_table):
    y = np.minimum(np.arange(300) % 5, n_classes - 1)
    path = write_table(np.random.default_rng(0).normal(size=(300, 2)) + y[:, None], y)
    svm("train", path, "--model", "m.svm", "-C", 1, *options.split())
    for row in svm("predict", "m.svm", path, "--probabilities").rows:
        likeliest = max(range(n_classes), key=lambda code: float(row[f"probability_{code}"]))
        assert row["prediction"] == str(likeliest)


@pytest.mark.usefixtures("one_round")
def test_a_rare_class_is_found_without_being_named(svm, write_table):
    y = 1 * (np.arange(600) % 20 == 0)
    svm.quick(write_table(np.random.default_rng(0).normal(size=(600, 2)) + 1.5 * y[:, None], y))
    facts = json.loads(svm("inspect", "m.svm", "--json").out)
    assert (facts["positive"], facts["balanced"]) == ("1", True)
    assert facts["scores"]["recall"] > 0.3


@pytest.mark.usefixtures("one_round")
def test_skewed_prices_are_learnt_by_their_logarithm(svm, write_table):
    X = np.random.default_rng(0).normal(size=(150, 2))
    path = write_table(X, y := 100 * np.exp(X @ [1.2, 0.8]))
    for options, most_error in ((), 0.1), (("--no-log-target",), np.inf):
        svm("train", path, "--regression", "--model", "m.svm", "-C", 1, *options)
        predicted = np.array(svm("predict", "m.svm", path).predictions, float)
        assert predicted.min() >= 0
        assert np.median(np.abs(predicted / y - 1)) < most_error
        assert load_model_file(Path("m.svm")).predictor.targets.is_log == (not options)
    assert "positive" in svm.fails("train", write_table(X, X[:, 0]), "--regression", "--log-target")


def test_what_never_varied_is_unusual_when_it_does(svm, write):
    x = np.random.default_rng(0).normal(size=200)
    rows = ([day, a, 0.1, "ab"[n % 2]] for n, (day, a) in enumerate(zip(DAYS, x, strict=True)))
    svm("train", write([["day", "x", "leak", "kind"], *rows]), "--one-class", "--model", "m.svm")
    new = write("x,leak,kind\n0.3,0.1,a\n0.3,0.11,a\n0.3,0.1,c\n", "new.csv")
    assert svm("predict", "m.svm", new).predictions == ["inlier", "outlier", "outlier"]


@pytest.mark.usefixtures("one_round")
def test_rows_that_differ_only_in_a_column_that_is_left_out_are_copies(svm, write):
    random, words = np.random.default_rng(0), [f"word{number}" for number in range(60)]
    texts = [" ".join(random.choice(words, 8)) for _ in range(200)]
    days = np.datetime64("2020-01-01") + random.permutation(600)
    rows = [[days[n], texts[n % 200], n % 2] for n in random.permutation(600)]
    outcome = svm.quick(write([["posted", "body", "label"], *rows]), "--text", "body")
    assert "copies of a row (400)" in outcome.facts["Split"]
    assert outcome.score() < 0.7


@pytest.mark.parametrize("name", ["savings_account", "household", "type_of_customer"])
def test_a_few_kinds_or_sizes_are_no_ids(name, svm, write):
    random = np.random.default_rng(0)
    levels = random.integers(1, 7, 200)
    cells = levels if name == "household" else np.array(list("-ABCDEF"))[levels]
    rows = zip(cells, random.normal(size=200), levels > 3, strict=True)
    outcome = svm.quick(write([[name, "age", "label"], *rows]))
    assert outcome.facts["Split"].startswith("at random")
    assert outcome.score() > 0.9


def test_a_few_numbered_households_are_still_groups(svm, write):
    random, homes = np.random.default_rng(0), np.arange(240) % 8
    rows = zip(homes, homes + 0.1 * random.normal(size=240), homes % 2, strict=True)
    outcome = svm.quick(write([["household_id", "reading", "label"], *rows]))
    assert outcome.facts["Split"].startswith("by 'household_id'")
