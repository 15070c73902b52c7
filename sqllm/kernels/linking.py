"""Shortens compiling, by making machine code only for the kernel that Python calls.

Numba optimizes each function that a kernel uses and generates its machine code, and then does both
again in each caller. Here these helpers stay LLVM bitcode until they are linked into the kernel.

A mistake in these private parts of Numba could crash, so they are used only with the releases that
they were tested on. Any other release compiles in its own way, in about twice the time.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from types import SimpleNamespace
from typing import Any

import llvmlite.binding as llvm
import numba
from numba.core.codegen import JITCodeLibrary

IS_SUPPORTED = numba.version_info[:2] in [(0, 68)]


def link_late(kernel: Any, twin: Any) -> None:
    """Other kernels then call `twin`, the same function compiled as a helper."""
    from numba.core.compiler_lock import global_compiler_lock

    compile_, target = kernel.compile, kernel.targetctx.codegen()

    def compile_with_helpers(signature: Any) -> Any:
        with global_compiler_lock, _replaced(target, "_library_class", _Library):
            return compile_(signature)

    kernel.compile = compile_with_helpers
    kernel.get_call_template, kernel.get_overload = twin.get_call_template, twin.get_overload


def share_between_constants(helper: Any) -> None:
    """Numba would compile it anew for each constant that it is called with."""
    template_for = helper.get_call_template

    def plain(kind: Any) -> Any:
        is_constant = isinstance(kind, numba.types.IntegerLiteral | numba.types.BooleanLiteral)
        return kind.literal_type if is_constant else kind

    helper.get_call_template = lambda kinds, named: template_for(tuple(map(plain, kinds)), named)


@cache
def load_compiler() -> None:
    """Numba would import SciPy's linear algebra only to see that it is there, as it always is."""
    with _replaced(import_module("numba.np.linalg"), "ensure_blas", lambda: None):
        import_module("numba.np.arraymath")


@contextmanager
def _replaced(owner: object, name: str, value: object) -> Iterator[None]:
    usual = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, usual)


class _Library(JITCodeLibrary):  # type: ignore[misc]
    """The code of one function, with that of its callees."""

    _has_wrapper = False

    @property
    def _is_helper(self) -> bool:
        # Numba's runtime is the one library that has no wrapper, and yet is called by address.
        return not self._has_wrapper and self.name != "nrt"

    @property
    def codegen(self) -> Any:
        """A helper has no address to give an environment to."""
        return SimpleNamespace(set_env=lambda *_: None) if self._is_helper else self._codegen

    def add_ir_module(self, module: Any) -> None:
        self._has_wrapper |= module.name == "wrapper"
        if module.name != "cfunc_wrapper":  # for C to call
            super().add_ir_module(module)

    def _set_compiled_object(self, machine_code: bytes) -> None:
        self._has_wrapper = True
        super()._set_compiled_object(machine_code)

    def _optimize_functions(self, module: Any) -> None:
        """Only what makes the bitcode small. The kernel is optimized as a whole."""
        module.data_layout = self._codegen._data_layout
        passes = llvm.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_simplify_cfg_pass()
        passes.add_dead_code_elimination_pass()
        passes.add_global_dead_code_eliminate_pass()  # unused addresses would prevent caching
        passes.run(module, self._codegen._pass_builder())

    def _optimize_final_module(self) -> None:
        if not self._is_helper:
            super()._optimize_final_module()

    def _finalize_final_module(self) -> None:
        if self._is_helper:
            self._finalize_dynamic_globals()
            self._finalized = True
        else:
            super()._finalize_final_module()

    def serialize_using_object_code(self) -> Any:
        if self._is_helper:
            return self.serialize_using_bitcode()
        return super().serialize_using_object_code()
