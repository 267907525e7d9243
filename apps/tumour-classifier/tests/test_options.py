import pytest
from svm_tumour_classifier.command import main
from svm_tumour_classifier.study import draw_sample


def test_the_options_change_the_study(tmp_path, capsys):
    options = ["--test-fraction", "0.5", "--folds", "3", "--tol", "0.001", "--skip-sklearn"]
    assert main([*options, "--seed", "1", "--figures", str(tmp_path / "new")]) == 0
    printed = capsys.readouterr().out
    assert "284 test rows, 106 of them malignant" in printed
    assert "over 3 folds" in printed
    assert "conditions hold at tol 0.001" in printed
    assert "scikit-learn" not in printed
    assert {path.name for path in (tmp_path / "new").iterdir()} == {
        "search.png",
        "calibration.png",
        "reasons.png",
    }


def test_the_seed_moves_the_split_and_the_folds():
    first, second = (draw_sample(seed, 0.25, 5) for seed in (0, 1))
    assert first.X_test.tolist() != second.X_test.tolist()
    assert first.folds[0].test.tolist() != second.folds[0].test.tolist()


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("--seed=-1", "must not be negative"),
        ("--test-fraction=25", "between 0 and 1"),
        ("--test-fraction=0.002", "no malignant test row"),
        ("--folds=1", "at least 2"),
        ("--folds=200", "there are 159"),
        ("--tol=0", "--tol must be"),
        ("--tol=nan", "--tol must be"),
    ],
)
def test_bad_options_name_their_cause(option, cause, capsys):
    with pytest.raises(SystemExit):
        main([option])
    assert cause in capsys.readouterr().err


def test_the_results_are_printed_even_if_the_figures_cannot_be_saved(tmp_path, capsys):
    (tmp_path / "file").touch()
    with pytest.raises(SystemExit, match="1"):
        main(["--skip-sklearn", "--folds", "2", "--figures", str(tmp_path / "file")])
    printed = capsys.readouterr()
    assert "test log loss" in printed.out
    assert "Cannot write the figures" in printed.err
