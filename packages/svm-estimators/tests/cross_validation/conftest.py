import pytest
from svm_estimators.cross_validation import functions


@pytest.fixture
def batched(monkeypatch):
    """Fail if any fit is left to scikit-learn."""
    for name in "plain_score", "plain_predict", "plain_permutation_test":
        monkeypatch.setattr(functions, name, lambda *_, **__: pytest.fail("Not batched."))
