"""The examples in the README and the manual run as they stand, and their links lead somewhere."""

import re
from importlib.util import find_spec
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [
    path for kind in ("*.md", "docs/*.md", "*/*/README.md") for path in sorted(ROOT.glob(kind))
]
PAGES = [page for page in PAGES if not page.relative_to(ROOT).parts[0].startswith((".", "output"))]


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def name(page):
    return str(page.relative_to(ROOT))


@pytest.mark.filterwarnings("ignore::svm_estimators.SearchWarning")
@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=name)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for example in examples(page):
        if "to_onnx" in example and not find_spec("onnxruntime"):
            continue  # It has no wheel for the very newest Python.
        exec(compile(example, name(page), "exec"), namespace)
    assert len(namespace) > 1


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
