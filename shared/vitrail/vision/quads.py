"""Four numbers in one vector register, for kernels whose loops are too irregular for numba to vectorize.

A quad exists only inside a kernel. It takes `+`, `-` and `*` lane by lane, and `quad[n]` reads one lane. LLVM
turns each operation into the instructions of whatever processor it runs on.

The same kernels on plain tuples give the same keys, and take 0.87 ms to describe an image where these take
0.71. That is over 5% of a crawl's CPU.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import extending, types

Quad: TypeAlias = Any
_Builder: TypeAlias = Any
_Emit: TypeAlias = Callable[..., Any]

_numba: Any = extending  # Its decorators have no type information.


class _QuadType(types.Type):
    """The lanes are int32 or float32."""

    def __init__(self, lane: Any) -> None:
        self.lane = types.float32 if isinstance(lane, types.Float) else types.int32
        super().__init__(f"quad({self.lane})")


class _QuadModel(_numba.models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _QuadType) -> None:
        super().__init__(manager, kind, ir.VectorType(manager.lookup(kind.lane).get_value_type(), 4))


_numba.register_model(_QuadType)(_QuadModel)


def _row_pointer(context: Any, builder: _Builder, kind: Any, table: Any, row: Any) -> Any:
    data = context.make_array(kind)(context, builder, table).data
    rows = builder.bitcast(data, ir.VectorType(context.get_data_type(kind.dtype), 4).as_pointer())
    return builder.gep(rows, [builder.zext(row, ir.IntType(64))])


def _load(_: object, table: Any, row: Any) -> Any:
    def emit(context: Any, builder: _Builder, signature: Any, values: Any) -> Any:
        lanes = builder.load(_row_pointer(context, builder, table, *values), align=1)
        widened = context.get_value_type(signature.return_type)
        return lanes if lanes.type == widened else builder.sext(lanes, widened)

    return _QuadType(table.dtype)(table, row), emit


def _store(_: object, table: Any, row: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: _Builder, _: object, values: Any) -> None:
        builder.store(values[2], _row_pointer(context, builder, table, *values[:2]), align=1)

    return types.void(table, row, _QuadType(table.dtype)), emit


def _quad(_: object, first: Any, second: Any, third: Any, fourth: Any) -> Any:
    def emit(context: Any, builder: _Builder, signature: Any, values: Any) -> Any:
        lanes = ir.Constant(context.get_value_type(signature.return_type), ir.Undefined)
        for place, value in enumerate(values):
            lanes = builder.insert_element(lanes, value, ir.IntType(32)(place))
        return lanes

    kind = _QuadType(first)
    return kind(*[kind.lane] * 4), emit


def _lane(_: object, lanes: Any, place: Any) -> Any:
    return lanes.lane(lanes, place), lambda _, builder, __, values: builder.extract_element(*values)


def _is_float(lanes: Any) -> bool:
    return isinstance(lanes.type.element, ir.FloatType)


def _above(builder: _Builder, one: Any, other: Any) -> Any:
    return (builder.fcmp_ordered if _is_float(one) else builder.icmp_signed)(">", one, other)


def _any_above(_: object, one: Any, other: Any) -> Any:
    def emit(_: object, builder: _Builder, __: object, values: Any) -> Any:
        bits = builder.bitcast(_above(builder, *values), ir.IntType(4))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(one, one), emit


def _lanewise(emit: _Emit) -> Any:
    def typed(_: object, one: Any, other: Any) -> Any:
        return one(one, one), lambda _, builder, __, values: emit(builder, *values)

    return _numba.intrinsic(typed)


def _arithmetic(name: str) -> Any:
    return _lanewise(lambda builder, one, other: getattr(builder, "f" * _is_float(one) + name)(one, other))


def _teach(operation: Any, intrinsic: Any) -> None:
    def implementation(one, other):  # type: ignore[no-untyped-def]
        return (lambda one, other: intrinsic(one, other)) if isinstance(one, _QuadType) else None

    _numba.overload(operation)(implementation)


load = _numba.intrinsic(_load)
"""`load(table, row)`: reads a C-ordered array of int16 or float32 as rows of four. Nothing is checked."""
store = _numba.intrinsic(_store)
"""`store(table, row, quad)`, into such a table of float32."""
quad = _numba.intrinsic(_quad)
any_above = _numba.intrinsic(_any_above)
highest = _lanewise(lambda builder, one, other: builder.select(_above(builder, one, other), one, other))
lowest = _lanewise(lambda builder, one, other: builder.select(_above(builder, other, one), one, other))

_teach(operator.getitem, _numba.intrinsic(_lane))
for _name in ("add", "sub", "mul"):
    _teach(getattr(operator, _name), _arithmetic(_name))
