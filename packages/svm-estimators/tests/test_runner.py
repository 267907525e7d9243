"""Under `python -m svm_estimators`, a script finds what it would find under `python`."""

import py_compile
import subprocess
import sys
import zipapp

import pytest

SCRIPT = """
import atexit, pickle, sys

class Own:
    pass

print(__name__, __file__, __package__, __spec__ and __spec__.origin, type(__loader__))
print(type(__builtins__), sys.argv, sys.path, sys._getframe().f_code.co_filename)
atexit.register(lambda: print(pickle.dumps(Own()), sys.argv))
sys.exit(3)
"""


@pytest.mark.slow
@pytest.mark.parametrize("script", ["./link.py", "app", "app.pyz", "compiled.pyc"])
def test_a_script_sees_what_python_shows_it(tmp_path, script):
    (tmp_path / "app").mkdir()
    (tmp_path / "app/__main__.py").write_text(SCRIPT)
    (tmp_path / "link.py").symlink_to("app/__main__.py")
    zipapp.create_archive(tmp_path / "app")
    py_compile.compile(tmp_path / "link.py", tmp_path / "compiled.pyc")
    plain, ours = (
        subprocess.run([sys.executable, *runner, script, "-x"], cwd=tmp_path, capture_output=True)
        for runner in ([], ["-m", "svm_estimators"])
    )
    assert (ours.returncode, ours.stdout, ours.stderr) == (3, plain.stdout, b"")
