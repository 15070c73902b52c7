"""The Numba decorators, and the few machine operations that Numba has no name for."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
from llvmlite import ir
from numba import njit, typeof, types
from numba.core import cgutils
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.extending import intrinsic
from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., Any])
Bytes = NDArray[np.uint8]
Keys = NDArray[np.uint64]
Integers = NDArray[np.int64]
Ids = NDArray[np.int32]
Floats = NDArray[np.float64]

# A literal True would make Numba compile a second copy of the kernel that it is passed to.
YES = cast(bool, np.True_)

_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_SOURCES_DIGEST = f"{zlib.crc32(_SOURCES):08x}"


class _QuickCache(FunctionCache):  # type: ignore[misc]
    """Loads machine code without first loading the compiler, which takes most of a start-up."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        return self._load_overload(signature, context)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and keep the machine code on disk."""
    # Numba's cache overlooks changes to callees in other files, but it does go by the name.
    function.__qualname__ += f"_{_SOURCES_DIGEST}"
    dispatcher = njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # there is no folder to write to, so each process compiles
        dispatcher._cache = _QuickCache(function)
    return cast(Function, dispatcher)


def bound(function: Function, *examples: object) -> Function:
    """A kernel that skips Numba's check of types. Its arguments must be like these."""
    return cast(Function, cast(Any, function).compile(tuple(map(typeof, examples))))


def inline(function: Function) -> Function:
    """Compile a helper of kernels. It must not allocate, so that calls count no references."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    return cast(Function, njit(forceinline=True, error_model="numpy", **options)(function))


def _address(context: Any, builder: Any, signature: Any, arguments: Any, pointee: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), pointee.as_pointer())


def _prefetch(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments, ir.IntType(8))
        flag = ir.IntType(32)
        shape = ir.FunctionType(ir.VoidType(), [address.type, flag, flag, flag])
        function = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        for_reading, keep_close, is_data = flag(0), flag(3), flag(1)
        builder.call(function, [address, for_reading, keep_close, is_data])

    return types.void(array, types.intp), generate


def _load8(_: Any, buffer: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments, ir.IntType(64))
        return builder.load(address, align=1)

    return types.uint64(buffer, types.intp), generate


def _store8(_: Any, buffer: Any, index: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments, ir.IntType(64))
        builder.store(arguments[2], address, align=1)

    return types.void(buffer, types.intp, types.uint64), generate


def _compare8(_: Any, array: Any, index: Any, pattern: Any, limit: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        eight = ir.VectorType(ir.IntType(64), 8)

        def repeated(value: Any) -> Any:
            first = builder.insert_element(eight(ir.Undefined), value, ir.IntType(32)(0))
            return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), 8)([0] * 8))

        items = builder.load(_address(context, builder, signature, arguments, eight), align=8)
        rests = builder.xor(items, repeated(arguments[2]))
        below = builder.icmp_unsigned("<", rests, repeated(arguments[3]))
        return builder.zext(builder.bitcast(below, ir.IntType(8)), ir.IntType(64))

    return types.int64(array, types.intp, types.uint64, types.uint64), generate


prefetch = intrinsic(_prefetch)  # start loading the element at a flat index into the cache
load8 = intrinsic(_load8)  # the eight bytes from an index on, as one little-endian integer
store8 = intrinsic(_store8)
# Bit i of the result says whether array[index + i] ^ pattern < limit, for eight items at once.
compare8 = intrinsic(_compare8)


@inline
def at(index: int | np.integer[Any]) -> np.uint64:
    """An index that is known not to be negative, which spares Numba's check for that."""
    return np.uint64(index)
