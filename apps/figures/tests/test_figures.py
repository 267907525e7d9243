import matplotlib as mpl
import pytest
from matplotlib.figure import Figure
from matplotlib.image import imread
from svm_figures import optimisation
from svm_figures.command import FIGURES, main
from svm_figures.findings import show
from svm_plots import STYLE


@pytest.mark.slow
@pytest.mark.parametrize("name", FIGURES)
def test_each_figure_is_labelled_and_fits_its_frame(name, monkeypatch, capsys):
    monkeypatch.setattr(optimisation, "_TIMED_SIZES", optimisation._TIMED_SIZES // 10)
    draw, inches = FIGURES[name]
    with mpl.rc_context(STYLE):
        figure = Figure(inches)
        findings = draw(figure)
        figure.draw_without_rendering()
        drawn = figure.get_tightbbox()
    assert min(drawn.x0, drawn.y0, *(figure.get_size_inches() - drawn.max)) >= 0
    for ax in figure.axes:
        if ax.axison and ax.get_label() != "<colorbar>":
            place = ax.get_subplotspec()
            assert ax.get_xlabel() or not place.is_last_row()
            assert ax.get_ylabel() or not place.is_first_col()
    show(name, findings)
    assert "nan" not in capsys.readouterr().out


def test_only_the_named_figures_are_drawn(tmp_path, capsys):
    assert main(["losses", "--out", str(tmp_path / "new"), "guesses"]) == 0
    assert {path.name for path in (tmp_path / "new").iterdir()} == {"losses.png", "guesses.png"}
    assert imread(tmp_path / "new" / "losses.png").std() > 0
    assert "w (1, 2); b -5; width 0.8944" in capsys.readouterr().out


def test_by_default_every_figure_goes_under_output(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("svm_figures.command.FIGURES", {"losses": FIGURES["losses"]})
    assert main([]) == 0
    assert (tmp_path / "output" / "figures" / "losses.png").is_file()


def test_an_unknown_name_draws_nothing(tmp_path, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["losses", "moon", "--out", str(tmp_path)])
    assert "no figure 'moon'" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_an_unusable_folder_is_named(tmp_path, capsys):
    (tmp_path / "file").touch()
    assert main(["losses", "--out", str(tmp_path / "file")]) == 1
    assert "file: File exists" in capsys.readouterr().err
