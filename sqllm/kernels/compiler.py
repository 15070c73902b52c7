"""The Numba decorators, and the few machine operations that Numba has no name for."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numpy as np
from llvmlite import ir
from numba import njit, typeof, types
from numba.extending import intrinsic
from numpy.typing import NDArray

from sqllm.kernels import linking
from sqllm.kernels.caching import keep_on_disk
from sqllm.support.forking import hold_during_fork
from sqllm.support.progress import notices

Function = TypeVar("Function", bound=Callable[..., Any])
Bytes = NDArray[np.uint8]
Keys = NDArray[np.uint64]
Integers = NDArray[np.int64]
Ids = NDArray[np.int32]
Floats = NDArray[np.float64]

# A literal True can make Numba compile a second copy of the kernel that it is passed to.
TRUE, FALSE = cast(bool, np.True_), cast(bool, np.False_)


def _options(**private: bool) -> dict[str, Any]:
    """Numba's private options only save time, so those that it no longer knows are left out."""
    options: dict[str, Any] = {"error_model": "numpy"}
    with suppress(ImportError):
        from numba.core.cpu import CPUTargetOptions

        private["no_cfunc_wrapper"] = True
        options |= {name: on for name, on in private.items() if hasattr(CPUTargetOptions, name)}
    return options


def _fork_between_compilations() -> None:
    """A child would inherit Numba's locks, but not the thread that was to release them."""
    with suppress(ImportError, AttributeError):
        from numba.core.compiler_lock import global_compiler_lock

        hold_during_fork(global_compiler_lock._lock)
    with suppress(ImportError, AttributeError):
        from llvmlite.binding.ffi import lib

        hold_during_fork(lib._lock._lock)
    typeof((b"", np.zeros(0)))  # its first calls import modules, outside those locks


_KERNEL_OPTIONS = {"nogil": True, **_options()}
_TWIN_OPTIONS = _options(no_cpython_wrapper=True)
# Also for the `jit_options` of an `overload`.
HELPER_OPTIONS = {"forceinline": True, **_options(no_cpython_wrapper=True, _nrt=False)}
_fork_between_compilations()


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and keep the machine code on disk."""
    dispatcher = njit(**_KERNEL_OPTIONS)(function)
    keep_on_disk(dispatcher, on_miss=_start_compiling)
    if linking.IS_SUPPORTED:
        linking.link_late(dispatcher, twin=_helper(function, _TWIN_OPTIONS))
    return cast(Function, dispatcher)


def compiled_for(function: Function, *examples: object) -> Function:
    """A kernel that skips Numba's check of types. Its arguments must be like these."""
    return cast(Function, cast(Any, function).compile(tuple(map(typeof, examples))))


def inline(function: Function) -> Function:
    """Compile a helper of kernels. It must not allocate, so that calls count no references."""
    return _helper(function, HELPER_OPTIONS)


def subroutine(function: Function) -> Function:
    """Like `inline`, for a helper so long that a copy for each call would slow compiling."""
    return _helper(function, HELPER_OPTIONS | {"forceinline": False})


def _helper(function: Function, options: dict[str, Any]) -> Function:
    dispatcher = njit(**options)(function)
    if linking.IS_SUPPORTED:
        keep_on_disk(dispatcher)
        linking.share_between_constants(dispatcher)
    return cast(Function, dispatcher)


def _start_compiling() -> None:
    notices.info("compiling for this machine, which takes a few seconds on first use")
    if linking.IS_SUPPORTED:
        linking.load_compiler()


def _address(context: Any, builder: Any, signature: Any, arguments: Any, pointee: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), pointee.as_pointer())


def _prefetch(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments, ir.IntType(8))
        flag = ir.IntType(32)
        shape = ir.FunctionType(ir.VoidType(), [address.type, flag, flag, flag])
        function = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=shape)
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


def _compare16(_: Any, array: Any, index: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lane = ir.IntType(32)
        lanes = ir.VectorType(lane, 16)
        one = builder.insert_element(lanes(None), builder.trunc(arguments[2], lane), lane(0))
        items = builder.load(_address(context, builder, signature, arguments, lanes), align=8)
        equal = builder.icmp_unsigned("==", items, builder.shuffle_vector(one, one, lanes(None)))
        return builder.zext(builder.bitcast(equal, ir.IntType(16)), ir.IntType(64))

    return types.int64(array, types.intp, types.int64), generate


def _trailing_zeros(_: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(0))

    return value(value), generate


trailing_zeros = intrinsic(_trailing_zeros)  # how many of an integer's lowest bits are 0


def _borrowed(_: Any, array: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        view = context.make_array(array)(context, builder, arguments[0])
        view.meminfo = view.meminfo.type(None)
        return view._getvalue()

    return array(array), generate


# The same array, whose slices count no references. The original must be in use for as long.
borrowed = intrinsic(_borrowed)


def _array_at(item: Any) -> Any:
    def declare(_: Any, address: Any, shape: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            array = context.make_array(signature.return_type)(context, builder)
            sizes = [builder.extract_value(arguments[1], axis) for axis in range(len(shape))]
            strides = [ir.IntType(64)(8)]
            for size in sizes[:0:-1]:
                strides.insert(0, builder.mul(strides[0], size))
            data = builder.inttoptr(arguments[0], array.data.type)
            context.populate_array(
                array, data=data, shape=sizes, strides=strides, itemsize=8, meminfo=None
            )
            return array._getvalue()

        return types.Array(item, len(shape), "C", readonly=True)(types.int64, shape), generate

    return intrinsic(declare)


# The read-only array of some shape at an address. Unlike `carray`, it needs no reference counting.
keys_at, floats_at = _array_at(types.uint64), _array_at(types.float64)
prefetch = intrinsic(_prefetch)  # start loading the element at a flat index into the cache
load8 = intrinsic(_load8)  # the eight bytes from an index on, as one little-endian integer
store8 = intrinsic(_store8)
# Bit i of the result says whether the i-th 32 bits from array[index] on equal a value.
compare16 = intrinsic(_compare16)


@inline
def at(index: int | np.integer[Any]) -> np.uint64:
    """An index that is known not to be negative, which spares Numba's check for that."""
    return np.uint64(index)
