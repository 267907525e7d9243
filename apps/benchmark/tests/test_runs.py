import gzip
import json
import os
import sys
from contextlib import closing
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from joblib import parallel_config
from svm_benchmark import command, timing
from svm_benchmark.bench import Bench
from svm_benchmark.cases import CASES, GROUPS, cases_named
from svm_benchmark.chart import draw_chart
from svm_benchmark.command import main
from svm_benchmark.contenders import OURS, RELEASE, SCIKIT_LEARN, WHOLE_GRID, WRAPPERS, new_model
from svm_benchmark.data import SOURCES, load
from svm_benchmark.measures import many_fits, predictions, programs
from svm_benchmark.processes import Process
from svm_benchmark.results import Measurement, Result, Run, load_run
from svm_benchmark.targets import TARGETS
from svm_cli.command import main as svm


@pytest.fixture(autouse=True)
def quickly(monkeypatch):
    monkeypatch.setattr("svm_benchmark.results._measure_gflops", lambda: 100.0)
    monkeypatch.setattr(command, "draw_chart", lambda run, path: None)
    monkeypatch.setattr(timing, "_TURNS", 1)
    monkeypatch.setattr(timing, "_MOST_RUNS", 0)
    monkeypatch.setattr(timing, "gc", SimpleNamespace(collect=lambda: 0))
    with parallel_config(backend="threading"):
        yield


def run(folder, *arguments):
    assert main([*arguments, "--rows", "200", "--skip", "oneDAL", "--out", str(folder)]) == 0
    return load_run(folder / "results.json").results


def test_each_kind_of_case_comes_with_its_proof(tmp_path, monkeypatch):
    monkeypatch.setattr(command, "draw_chart", draw_chart)
    names = "tumours", "predict-digits", "probability-digits", "hinge-overlap-1", "svr-wave"
    results = run(tmp_path, *names)
    ours = {name: results[name].measurements[OURS].figures for name in names}
    assert 0 < ours["tumours"]["kkt_gap"] <= 1.5e-3
    assert ours["tumours"]["floors"] > 0
    theirs = results["tumours"].measurements[SCIKIT_LEARN].figures
    assert ours["tumours"]["dual"] == pytest.approx(theirs["dual"], rel=1e-5)
    assert ours["predict-digits"]["agreement"] >= 0.99
    assert list(results["probability-digits"].measurements) == [OURS, "plain fit"]
    assert ours["hinge-overlap-1"]["above_optimum"] < 1e-4
    assert ours["svr-wave"]["difference"] < 0.01
    assert "| tumours | Wide Margin |" in (tmp_path / "results.md").read_text(encoding="utf-8")
    assert (tmp_path / "chart.png").read_bytes().startswith(b"\x89PNG")
    assert "numba" in json.loads((tmp_path / "results.json").read_text())["versions"]


def test_serving_is_timed_beside_its_difference_from_scikit_learn(tmp_path, monkeypatch):
    case = replace(CASES["values-letter"], data="tumours")
    monkeypatch.setitem(CASES, case.name, case)
    results = run(tmp_path, "one-row-tumours", case.name, "--data", str(tmp_path))
    ours, theirs = results["one-row-tumours"].measurements.values()
    assert ours.figures["difference"] < 1e-9
    assert theirs.figures["p99_us"] >= 1e6 * theirs.seconds
    assert 0 < results[case.name].measurements[OURS].figures["difference"] < 0.01


def test_the_searches_agree_cell_by_cell(tmp_path, monkeypatch):
    small = CASES["search-tumours"].having(Cs=[10, 0.1], gammas=[0.1, 0.001])
    monkeypatch.setitem(CASES, small.name, small)
    ours, theirs = run(tmp_path, small.name)[small.name].measurements.values()
    assert ours.figures["cell_difference"] < 1e-9
    assert ours.figures["best_score"] == pytest.approx(theirs.figures["best_score"])


def test_the_regression_searches_agree_cell_by_cell(tmp_path, monkeypatch):
    X = np.random.default_rng(0).normal(size=(100, 2))
    np.savez(tmp_path / "cadata.npz", X=X, y=np.sin(X[:, 0]) + X[:, 1] ** 2)
    small = CASES["search-cadata"].having(Cs=[1], gammas=[0.3])
    monkeypatch.setitem(CASES, small.name, small)
    ours, _ = run(tmp_path, small.name, "--data", str(tmp_path))[small.name].measurements.values()
    assert ours.figures["cell_difference"] < 0.002


def test_contenders_take_turns_and_a_slow_rival_runs_once(monkeypatch):
    monkeypatch.setattr(timing, "_TURNS", 3)
    order, seconds = [], {"ours": 2.0, "quick": 0.5, "slow": 2.0}

    def turn(who, call):
        order.append(who)
        return timing.Timed(who, (seconds[who],))

    runs = timing.in_turns(dict.fromkeys(seconds), run=turn)
    assert order == ["ours", "quick", "slow", "ours", "quick", "ours", "quick"]
    assert [len(each.times) for each in runs.values()] == [3, 3, 1]


@pytest.mark.slow
def test_the_release_fits_in_its_own_environment_and_is_proved(tmp_path):
    result = run(tmp_path, "tiny-svc-20", "--release", sys.executable)["tiny-svc-20"]
    ours, release = result.measurements[OURS].figures, result.measurements[RELEASE].figures
    assert release["kkt_gap"] <= 1.5e-3
    assert (release["dual"], release["agreement"]) == (ours["dual"], 1)


def test_another_process_answers_passes_errors_on_and_says_when_it_ends():
    with closing(Process(sys.executable)) as process:
        with pytest.raises(ValueError, match="invalid literal"):
            process.run(partial(int, "x"))
        assert process.run(os.getpid) != os.getpid()
        with pytest.raises(ValueError, match="ended without an answer"):
            process.run(sys.exit)


def test_the_default_search_stands_beside_its_whole_grid(tmp_path):
    X = np.random.default_rng(0).normal(size=(80, 2))
    np.savez(tmp_path / "spam.npz", X=X, y=X[:, 0] > 0)
    result = run(tmp_path, "default-spam", "--data", str(tmp_path))["default-spam"]
    assert result.shape == [60, 2]
    assert min(each.figures["test_score"] for each in result.measurements.values()) >= 0.9
    grid = new_model(WHOLE_GRID, "SVCCV", {}).fit(X, X[:, 0] > 0)
    assert np.isfinite(grid.cv_results_["mean_test_score"]).sum() == 30


def test_scikit_learn_makes_a_share_of_many_fits_and_its_time_is_scaled(tmp_path, monkeypatch):
    sizes = {"_PERMUTATIONS": 7, "_PEERS_PERMUTATIONS": 1, "_SETS": 8, "_PEERS_SETS": 2}
    for name, size in sizes.items():
        monkeypatch.setattr(many_fits, name, size)
    monkeypatch.setattr(timing.Timed, "seconds", 1.0)
    monkeypatch.setitem(CASES, "leave-one-out", replace(CASES["leave-one-out"], data="blobs-20"))
    results = run(tmp_path, "permutations", "searchlight-rbf", "leave-one-out")
    assert [result.speedups[SCIKIT_LEARN] for result in results.values()] == [4, 4, 1]
    assert all(r.measurements[OURS].figures["agreement"] == 1 for r in results.values())


def test_many_targets_are_compared_with_a_model_for_each(tmp_path):
    X = np.random.default_rng(0).normal(size=(60, 200))
    np.savez(tmp_path / "news_embeddings.npz", X=X, y=np.arange(60) % 3)
    results = run(tmp_path, "many-targets", "--data", str(tmp_path))
    numbers = results["targets-numbers"].measurements
    assert numbers[OURS].figures["size"] < 2 < 10 < numbers[WRAPPERS].figures["size"]
    assert results["predict-targets-numbers"].measurements[OURS].figures["difference"] < 0.01
    assert results["predict-targets-labels"].measurements[OURS].figures["agreement"] == 1


def test_probabilities_and_linear_regression_stand_beside_scikit_learns(tmp_path):
    results = run(tmp_path, "proba-row-3", "proba-batch-3", "tiny-linearsvr-20")
    for name in "proba-row-3", "proba-batch-3":
        assert results[name].measurements[OURS].figures["difference"] < 0.01
    ours, theirs = (m.figures for m in results["tiny-linearsvr-20"].measurements.values())
    assert ours["objective"] == pytest.approx(theirs["objective"], rel=1e-2)


def test_shapley_values_add_up_and_a_samplers_error_is_shown(tmp_path, monkeypatch):
    explainer = SimpleNamespace(shap_values=lambda row, silent: np.zeros(row.shape))
    sampler = SimpleNamespace(KernelExplainer=lambda function, background: explainer)
    monkeypatch.setattr(predictions, "library", lambda contender: sampler)
    monkeypatch.setattr(command, "is_installed", lambda contender: True)
    exact, sampled = run(tmp_path, "shapley")["shapley"].measurements.values()
    assert exact.figures["sum_error"] < 1e-9
    assert sampled.figures["off_by"] == 1


def test_the_command_and_its_rivals_are_scored_on_the_same_new_rows(tmp_path, monkeypatch):
    def in_this_process(name, *arguments):
        assert svm([*map(str, arguments), "--kernel", "linear", "-C", "1"]) == 0

    monkeypatch.setattr(programs, "run_program", in_this_process)
    amounts = np.random.default_rng(0).normal(size=120).round(3)
    rows = [f"{x},{'ab'[k % 2]},{1 + (x > k % 2)}\n" for k, x in enumerate(amounts)]
    (tmp_path / "credit.csv").write_text("".join(["amount,kind,default\n", *rows]))
    result = run(tmp_path, "table-credit", "--data", str(tmp_path))["table-credit"]
    assert result.shape == [90, 2]
    assert [m.figures["test_score"] > 0.85 for m in result.measurements.values()] == [True] * 3


@pytest.mark.slow
def test_memory_is_measured_in_a_fresh_process_on_files_from_the_folder(tmp_path):
    rows = np.random.default_rng(0).normal(size=(150, 2))
    text = "".join(f"{np.sign(a * b):.0f} 1:{a} 2:{b}\n" for a, b in rows)
    for name in SOURCES["cod-rna-all"].files:
        (tmp_path / name).write_bytes(gzip.compress(text.encode()))
    result = run(tmp_path, "cod-rna-all", "--data", str(tmp_path))["cod-rna-all"]
    figures = result.measurements[OURS].figures
    assert result.shape == [200, 2]
    assert figures["kkt_gap"] <= 1.5e-3
    assert figures.get("peak_mb", 0) < figures["allowed_mb"] == pytest.approx(300, abs=0.1)


def test_a_fit_is_divided_into_shared_work_and_serial_phases():
    case = replace(CASES["million-serial"], data="overlap")
    shares = case.measure(Bench(None, (), None, 1.0, None), case)[OURS].figures
    phases = {name: share for name, share in shares.items() if name.startswith("serial_")}
    assert len(phases) == 6
    assert 0 < shares["serial"] == pytest.approx(sum(phases.values()))
    assert shares["serial"] < 1


def test_the_large_cases_run_only_when_named():
    assert "million" not in [case.name for case in command._chosen_cases([], [], None)]
    assert [case.name for case in command._chosen_cases(["million"], [], None)] == ["million"]


def test_a_folder_gathers_results_but_never_under_other_conditions(tmp_path, capsys):
    run(tmp_path, "tumours", "--skip", "peers")
    results = run(tmp_path, "overlap", "--skip", "peers")
    assert {name: list(r.measurements) for name, r in results.items()} == {
        "tumours": [OURS],
        "overlap": [OURS],
    }
    with pytest.raises(SystemExit):
        main(["tumours", "--out", str(tmp_path)])
    assert "Choose another --out" in capsys.readouterr().err
    assert load_run(tmp_path / "results.json").results == results


def test_the_chart_is_drawn_after_ctrl_c(tmp_path, monkeypatch):
    def interrupted(bench, case):
        raise KeyboardInterrupt

    monkeypatch.setattr(command, "draw_chart", draw_chart)
    monkeypatch.setitem(CASES, "digits", replace(CASES["digits"], measure=interrupted))
    assert main(["tumours", "digits", "--skip", "oneDAL", "--out", str(tmp_path)]) == 130
    assert (tmp_path / "chart.png").is_file()


def test_a_broken_file_fails_only_its_own_case(tmp_path, capsys):
    np.savez(tmp_path / "spam.npz", features=np.ones(3))
    assert (
        main(
            ["spam", "tumours", "--skip", "peers", "--data", str(tmp_path), "--out", str(tmp_path)]
        )
        == 1
    )
    assert "must hold the arrays X and y" in capsys.readouterr().err
    assert list(load_run(tmp_path / "results.json").results) == ["tumours"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["spma"], "no case or group called 'spma'"),
        (["spam", "tumours"], "holds spam.npz"),
        (["kernel"], "letter.npz"),
        (["--data", "nowhere"], "not a folder"),
        (["tumours", "--skip", "varied"], "no case to run"),
        (["tumours", "--rows", "5"], "at least 200"),
        (["tumours", "--release", "no-such-python"], "no-such-python"),
    ],
)
def test_bad_options_name_their_cause(arguments, cause, capsys):
    with pytest.raises(SystemExit):
        main(arguments)
    assert cause in capsys.readouterr().err


def test_texts_survive_other_line_ends_and_empty_lines(tmp_path):
    for name in SOURCES["news"].files:
        lines = "\ufeffcomp.a\tred green\r\n\r\nrec.b\tgreen blue\r\n"
        (tmp_path / name).write_bytes(gzip.compress(lines.encode()))
    data = load("news", tmp_path)
    assert (data.X.shape, data.y.tolist()) == ((2, 3), [True, False])
    (tmp_path / name).write_bytes(gzip.compress(b"label\ttext\ncomp.a\tred\n"))
    with pytest.raises(ValueError, match="line 1: expected a newsgroup"):
        load("news", tmp_path)


def test_names_are_unique_and_every_target_and_case_can_be_found():
    assert len(CASES) == sum(len(group.cases) for group in GROUPS.values())
    assert not CASES.keys() & GROUPS.keys()
    assert all(case.data in SOURCES for case in CASES.values())
    assert all(target.cases and set(target.cases) <= CASES.keys() for target in TARGETS)
    assert [case.name for case in cases_named(["threads", "spam"])] == [
        "spam",
        "threads-a9a",
        "threads-fashion",
    ]


def test_a_target_is_judged_only_on_all_of_its_cases_at_full_size():
    def run_with(*speedups):
        times = [{OURS: Measurement(1), SCIKIT_LEARN: Measurement(s)} for s in speedups]
        results = [Result("", [1, 1], "", entry) for entry in times]
        return Run({}, {}, None, 1.0, dict(zip(seven.cases, results, strict=False)))

    seven = TARGETS[0]
    assert seven.judge(run_with(6, 600, 60, 60, 60, 60, 60)) == (pytest.approx(60), "met")
    assert seven.judge(run_with(100, *[10] * 6)).outcome == "missed"
    assert seven.judge(run_with(100, 100)).outcome == "2 of 7 cases"
    assert seven.judge(replace(run_with(*[30] * 7), max_rows=500)).outcome == "subsampled"
    assert seven.judge(run_with()) is None


@pytest.mark.parametrize(("processor", "outcome"), [("AMD EPYC", "met"), ("Intel Xeon", "missed")])
def test_a_goal_can_depend_on_the_maker_of_the_cpu(processor, outcome):
    search = next(target for target in TARGETS if target.cases == ["search-spam"])
    result = Result("", [1, 1], "", {OURS: Measurement(1), SCIKIT_LEARN: Measurement(25)})
    run = Run({"processor": processor}, {}, None, 1.0, {"search-spam": result})
    assert search.judge(run).outcome == outcome
