"""Short float32 vectors for numba, so that one scalar formula runs on several pixels at once.

numba's own vectoriser cannot prove that the solver's planes are apart, so it guards every row with
overlap checks or gives up. These are LLVM's portable vectors, which become AVX-512, AVX, NEON or
whatever the machine has. They take `+ - * /`, `min`, `max`, `math.floor` and `math.sqrt`.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir  # type: ignore[import-untyped, unused-ignore]
from numba import extending, types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import models, overload, register_model

PROCESSOR: tuple[str, str, str] = cpu_target.target_context.codegen().magic_tuple()
"""The system, processor and instructions that numba compiles for."""
_FEATURES = PROCESSOR[2].split(",")
LANES = 16 if "+avx512f" in _FEATURES else 8
"""Values in a vector. Where registers are narrower than 8, LLVM uses several."""
_FUSED = ("contract",)
intrinsic: Callable[[Callable[..., Any]], Any] = extending.intrinsic


class Vector(types.Type):
    """The numba type of `count` float32 values in one register."""

    def __init__(self, count: int) -> None:
        self.count = count
        self.name = f"float32x{count}"


@register_model(Vector)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        layout = ir.VectorType(ir.FloatType(), vector.count)
        super().__init__(manager, vector, layout)  # type: ignore[no-untyped-call, unused-ignore]


_WHOLE = Vector(LANES)


def _address(context: Any, builder: Any, signature: Any, args: Any, kind: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    pointer = context.get_value_type(kind).as_pointer()
    return builder.bitcast(builder.gep(data, [args[1]]), pointer)


def loader(count: int) -> Any:
    """Reads `count` values from a flat index of a C-ordered float32 array, with no bounds check."""
    vector = Vector(count)

    def read(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args, vector), align=4)

    return intrinsic(lambda typing, array, at: (vector(array, types.intp), read))


load = loader(LANES)


@intrinsic
def store(typing: Any, array: Any, at: Any, vector: Vector) -> Any:
    """The reverse of `load`."""

    def write(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args, vector), align=4)

    return types.void(array, types.intp, vector), write


@intrinsic
def prefetch(typing: Any, array: Any, at: Any) -> Any:
    """Ask for the cache line at a flat index, which may lie outside the array."""

    def ask(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _address(context, builder, signature, args, types.uint8)
        values = [address, *map(ir.IntType(32), (0, 3, 1))]  # To read, to keep, and as data.
        _call(builder, "llvm.prefetch", *values, result=ir.VoidType())

    return types.void(array, types.intp), ask


def _shuffler(picks: Callable[[int], list[list[int]]]) -> Any:
    """Makes several vectors from one. `picks` lists the lanes of each, given the vector's size."""

    @intrinsic
    def apply(typing: Any, vector: Vector) -> Any:
        lists = picks(vector.count)
        size = len(lists[0])

        def shuffle(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            masks = map(ir.VectorType(ir.IntType(32), size), lists)
            parts = [builder.shuffle_vector(args[0], args[0], mask) for mask in masks]
            return context.make_tuple(builder, signature.return_type, parts)

        return types.UniTuple(Vector(size), len(lists))(vector), shuffle

    return apply


quarters = _shuffler(lambda size: np.arange(size).reshape(4, -1).tolist())
"""A vector cut into four."""
channels = _shuffler(lambda size: np.arange(size).reshape(-1, 4).T.tolist())
"""A vector of pixels with four values each, as a vector for each value."""
neighbours = _shuffler(lambda size: [np.roll(range(size), by).tolist() for by in (1, -1)])
"""The value in the lane before each lane, and the one after it. The ends wrap around."""


@intrinsic
def lane(typing: Any, vector: Vector, index: Any) -> Any:
    """One value of a vector."""
    return types.float32(vector, types.intp), lambda c, builder, s, a: builder.extract_element(*a)


def _spread(builder: Any, value: Any, count: int) -> Any:
    """A vector as it is, or a scalar in every lane."""
    if isinstance(value.type, ir.VectorType):
        return value
    empty = ir.VectorType(value.type, count)(ir.Undefined)
    first = builder.insert_element(empty, value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(ir.IntType(32), count)(None))


def _binary(function: Callable[..., Any], emit: Callable[[Any, Any, Any], Any]) -> None:
    @intrinsic
    def apply(typing: Any, a: Any, b: Any) -> Any:
        vector = a if isinstance(a, Vector) else b

        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return emit(builder, *(_spread(builder, value, vector.count) for value in args))

        return vector(*(vector if t == vector else types.float32 for t in (a, b))), generate

    @overload(function, strict=False)
    def choose(a: Any, b: Any) -> Any:
        return (lambda a, b: apply(a, b)) if Vector in (type(a), type(b)) else None


_binary(operator.add, lambda builder, a, b: builder.fadd(a, b, flags=_FUSED))
_binary(operator.sub, lambda builder, a, b: builder.fsub(a, b, flags=_FUSED))
_binary(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=_FUSED))
_binary(operator.truediv, lambda builder, a, b: builder.fdiv(a, b))
_binary(min, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
_binary(max, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))


def _call(builder: Any, name: str, *values: Any, result: Any = None) -> Any:
    kind = ir.FunctionType(result or values[0].type, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


def _unary(function: Callable[..., Any], emit: Callable[[Any, Any], Any]) -> None:
    @intrinsic
    def apply(typing: Any, a: Vector) -> Any:
        return a(a), lambda context, builder, signature, args: emit(builder, *args)

    @overload(function, strict=False)
    def choose(a: Any) -> Any:
        return (lambda a: apply(a)) if a == _WHOLE else None


def _root(builder: Any, a: Any) -> Any:
    """For positive values only. AVX's estimate has 11 good bits, and spares the divider.

    AVX-512 has an estimate of its own, which would move the scores of models that were stored.
    """
    if "+avx" not in _FEATURES:
        return _call(builder, f"llvm.sqrt.v{LANES}f32", a)

    def picked(first: Any, second: Any, start: int, count: int) -> Any:
        lanes = ir.VectorType(ir.IntType(32), count)([*range(start, start + count)])
        return builder.shuffle_vector(first, second, lanes)

    parts = [picked(a, a, start, 8) for start in range(0, LANES, 8)]
    inverses = [_call(builder, "llvm.x86.avx.rsqrt.ps.256", part) for part in parts]
    return builder.fmul(a, picked(inverses[0], inverses[-1], 0, LANES), flags=_FUSED)


_unary(math.sqrt, _root)
_unary(math.floor, lambda builder, a: _call(builder, f"llvm.floor.v{LANES}f32", a))
