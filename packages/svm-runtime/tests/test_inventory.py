import pickle

import pytest
from svm_runtime.precompile.inventory import NotStored, only_stored_code, specialisations_in_use

SOURCE = """
from svm_runtime import compiled

@compiled
def double(x):
    return 2 * x
"""


def missing_from(function):
    with pytest.raises(NotStored) as stop, only_stored_code():
        function(21)
    return pickle.loads(pickle.dumps(stop.value.missing))


def test_what_is_missing_can_be_stored_without_running_it(empty_store, install):
    missing = missing_from(install(sample=SOURCE).double)
    assert str(missing) == "sample.double(int64)"
    file, place = missing.store()
    assert file == empty_store / place

    double = install(sample=SOURCE).double
    assert missing not in specialisations_in_use()
    with only_stored_code():
        assert double(21) == 42
    assert missing in specialisations_in_use()


def test_storing_on_purpose_fails_where_nothing_can_be_written(empty_store, install):
    empty_store.parent.write_text("a file is in the way")
    with pytest.raises(OSError, match="Set NUMBA_CACHE_DIR"):
        missing_from(install(sample=SOURCE).double).store()
