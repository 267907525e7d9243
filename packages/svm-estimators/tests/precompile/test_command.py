"""The command and its wheel, on one small workload."""

import base64
import csv
import hashlib
import os
import subprocess
import sys
import zipfile

import pytest
from packaging.tags import sys_tags
from packaging.utils import parse_wheel_filename
from svm_estimators.precompile.workloads import workloads
from svm_runtime.precompile import precompile
from svm_runtime.store.cpu import platform_levels

WORKLOAD = "PegasosSVC(n_steps=100) on 60 dense rows"


@pytest.mark.slow
def test_the_wheel_is_sound_and_serves_an_environment_without_a_cache(tmp_path, capsys):
    def one_workload():
        return {WORKLOAD: workloads()[WORKLOAD]}

    assert precompile(one_workload, ["--wheel", str(tmp_path / "dist"), "--jobs", "1"]) == 0
    (path,) = (tmp_path / "dist").iterdir()
    assert str(path) in capsys.readouterr().out
    name, _, _, (tag,) = parse_wheel_filename(path.name)
    assert (name, tag in set(sys_tags()), tag.platform != "any") == ("svm-precompiled", True, True)

    site = tmp_path / "site"
    with zipfile.ZipFile(path) as wheel:
        wheel.extractall(site)
        (record,) = site.glob("*.dist-info/RECORD")
        rows = list(csv.reader(record.read_text().splitlines()))
        assert sorted(row[0] for row in rows) == sorted(wheel.namelist())
    for file, digest, size in rows[:-1]:
        content = (site / file).read_bytes()
        expected = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
        assert (digest, int(size)) == (f"sha256={expected}", len(content))
    counts = {level.name: len(list(level.iterdir())) for level in site.glob("svm_precompiled/*/*")}
    assert set(counts) >= {level.name for level in platform_levels()}
    assert len(set(counts.values())) == 1

    code = f"""
from svm_estimators.precompile.workloads import workloads
from svm_runtime.precompile.inventory import only_stored_code
with only_stored_code():
    workloads()[{WORKLOAD!r}]()
"""
    environment = os.environ | {"PYTHONPATH": str(site), "NUMBA_CACHE_DIR": str(path / "nowhere")}
    subprocess.run([sys.executable, "-c", code], env=environment, check=True)
