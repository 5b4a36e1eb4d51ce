"""Short float32 vectors for numba, so that one scalar formula runs on several pixels at once.

numba's own vectoriser cannot prove that the solver's planes are apart, so it guards every row with
overlap checks or gives up. These are LLVM's portable vectors, which become AVX, NEON or whatever
the machine has. They take `+ - * /`, `min`, `max`, `math.floor` and `math.sqrt`.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir  # type: ignore[import-untyped, unused-ignore]
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

LANES = 8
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


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    pointer = context.get_value_type(_WHOLE).as_pointer()
    return builder.bitcast(builder.gep(data, [args[1]]), pointer)


@intrinsic
def load(typing: Any, array: Any, at: Any) -> Any:
    """`LANES` values from a flat index of a C-ordered float32 array. Bounds are not checked."""

    def read(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=4)

    return _WHOLE(array, types.intp), read


@intrinsic
def store(typing: Any, array: Any, at: Any, vector: Vector) -> Any:
    """The reverse of `load`."""

    def write(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args), align=4)

    return types.void(array, types.intp, _WHOLE), write


@intrinsic
def halves(typing: Any, vector: Vector) -> Any:
    """A vector's first and second half."""
    half = vector.count // 2

    def split(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        picks = (ir.VectorType(ir.IntType(32), half)([*range(n, n + half)]) for n in (0, half))
        parts = [builder.shuffle_vector(args[0], args[0], pick) for pick in picks]
        return context.make_tuple(builder, signature.return_type, parts)

    return types.UniTuple(Vector(half), 2)(vector), split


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


def _call(builder: Any, name: str, value: Any) -> Any:
    kind = ir.FunctionType(value.type, [value.type])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [value])


def _unary(function: Callable[..., Any], emit: Callable[[Any, Any, Any], Any]) -> None:
    @intrinsic
    def apply(typing: Any, a: Vector) -> Any:
        return a(a), lambda context, builder, signature, args: emit(context, builder, *args)

    @overload(function, strict=False)
    def choose(a: Any) -> Any:
        return (lambda a: apply(a)) if a == _WHOLE else None


def _root(context: Any, builder: Any, a: Any) -> Any:
    """For positive values only. AVX's estimate is good to 11 bits, and spares the divider."""
    if "+avx" in context.codegen().magic_tuple()[2].split(","):
        return builder.fmul(a, _call(builder, "llvm.x86.avx.rsqrt.ps.256", a), flags=_FUSED)
    return _call(builder, f"llvm.sqrt.v{LANES}f32", a)


_unary(math.sqrt, _root)
_unary(math.floor, lambda context, builder, a: _call(builder, f"llvm.floor.v{LANES}f32", a))
