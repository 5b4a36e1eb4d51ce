"""Short float32 vectors for numba, so that one scalar formula runs on several pixels at once.

numba's own vectoriser cannot prove that the solver's planes are apart. It guards each row with
overlap checks, and cannot fuse the two half-steps. These are LLVM's portable vectors: they become
AVX2, NEON or whatever the machine has. They take `+ - * /`, `min`, `max` and `math.sqrt`.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES = 8
_FUSED = ("contract",)


class Vector(types.Type):
    """The numba type of `count` float32 values in one register."""

    def __init__(self, count: int) -> None:
        self.count = count
        super().__init__(f"float32x{count}")


@register_model(Vector)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(ir.FloatType(), vector.count))


def _address(context: Any, builder: Any, signature: Any, args: Any, vector: Vector) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.bitcast(
        builder.gep(data, [args[1]]), context.get_value_type(vector).as_pointer()
    )


def _loader(vector: Vector) -> Any:
    def read(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args, vector), align=4)

    return intrinsic(lambda typing, array, at: (vector(array, types.intp), read))


load = _loader(Vector(LANES))
"""`load(array, at)`: the values from a flat index of a C-ordered array. Bounds are not checked."""
load4 = _loader(Vector(4))


@intrinsic
def store(typing: Any, array: Any, at: Any, vector: Vector) -> Any:
    """The reverse of `load`."""

    def write(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args, vector), align=4)

    return types.void(array, types.intp, vector), write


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


@intrinsic
def _root(typing: Any, vector: Vector) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(args[0].type, [args[0].type])
        name = f"llvm.sqrt.v{vector.count}f32"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)

    return vector(vector), generate


@overload(math.sqrt, strict=False)
def _sqrt(a: Any) -> Any:
    return (lambda a: _root(a)) if isinstance(a, Vector) else None
