import pytest
from svm_runtime.store.cpu import ARM_LEVEL, X86_LEVELS, choose_level

V4, V3 = X86_LEVELS
HASWELL = f"{V3.llvm_features},+aes,-avx512f,-avx512vl"
SKYLAKE_SERVER = f"{V4.llvm_features},+aes"


@pytest.mark.parametrize(
    ("host", "asked", "level"),
    [
        (SKYLAKE_SERVER, None, V4),
        (HASWELL, None, V3),
        (SKYLAKE_SERVER.replace("+avx512vl", "-avx512vl"), None, V3),
        (HASWELL.replace("+fma", "-fma"), None, None),
        (SKYLAKE_SERVER, HASWELL, V3),
        (SKYLAKE_SERVER, "+avx2,+fma", V3),
        (SKYLAKE_SERVER, "+avx2,-fma", None),
        (SKYLAKE_SERVER, "", None),
        ("+sse4.2,-avx2,-fma", "+avx2", None),
        (HASWELL, V4.llvm_features, V4),
        ("", None, None),
    ],
)
def test_a_level_needs_all_its_features(host, asked, level):
    assert choose_level(X86_LEVELS, host, asked) == level


def test_arm_needs_no_list_of_features():
    assert choose_level((ARM_LEVEL,), "", None) == ARM_LEVEL
