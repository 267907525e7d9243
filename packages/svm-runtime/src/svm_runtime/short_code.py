"""A Numba pipeline that tells LLVM not to unroll loops.

Every compiled function is optimised again as a part of each of its callers. Where steps are nested
four deep, unrolled loops made that four times slower, and vector loops gain nothing from it.
"""

from typing import Any

from numba.core import compiler, compiler_machinery, lowering, typed_passes, untyped_passes

# Short code is plain loops. It has none of what these passes look for, such as inner functions,
# whole-array expressions, `with`, `raise`, or branches that an argument's type decides.
_UNUSED = (
    untyped_passes.WithLifting,
    untyped_passes.InlineClosureLikes,
    untyped_passes.DeadBranchPrune,
    untyped_passes.RewriteDynamicRaises,
    untyped_passes.MakeFunctionToJitFunction,
    untyped_passes.InlineInlinables,
    typed_passes.InlineOverloads,
    typed_passes.NopythonRewrites,
)


class _Lower(lowering.Lower):  # type: ignore[misc]
    def pre_lower(self) -> None:
        super().pre_lower()
        self.function.attributes.add("optsize")


class _Lowering(typed_passes.NativeLowering):  # type: ignore[misc]
    _name = "lower_to_short_code"
    lowering_class = _Lower


compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)(_Lowering)


class ShortCode(compiler.CompilerBase):  # type: ignore[misc]
    """Pass it as `pipeline_class`. A function that is inlined takes on its caller's choice."""

    def define_pipelines(self) -> list[Any]:
        pipeline = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.passes = [
            (_Lowering if step is typed_passes.NativeLowering else step, description)
            for step, description in pipeline.passes
            if step not in _UNUSED
        ]
        pipeline.finalize()
        return [pipeline]
