"""The operations that work on each element by itself: arithmetic, comparisons and casts."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from .elements import POINTER, Element, element_named, signed, unsigned
from .syntax import Operation, Type

if TYPE_CHECKING:
    from .elements import Array

    Function = Callable[..., Array]


def _on_unsigned(function: Function) -> Function:
    return lambda *operands: function(*map(unsigned, operands))


def _on_signed(function: Function) -> Function:
    return lambda *operands: function(*map(signed, operands))


def _same(values: Array) -> Array:
    return values


def _high_product(a: Array, b: Array) -> Array:
    bits = 8 * a.dtype.itemsize
    if bits == 64:
        return (a.astype(object) * b.astype(object) >> bits).astype(np.uint64)
    return a.astype(np.uint64) * b >> np.uint64(bits)


def _truncating_quotient(a: Array, b: Array) -> Array:
    if a.min() >= 0 and b.min() > 0:  # numpy's own division is then right, and far quicker.
        return a // b
    return (a - np.fmod(a, b)) // b


def _remainder(a: Array, b: Array) -> Array:
    return a - _truncating_quotient(a, b) * b


def _count_bits(values: Array) -> Array:
    return np.unpackbits(np.ascontiguousarray(values)[..., None].view(np.uint8), -1).sum(-1)


# By the name that follows the dialect's, or that follows libdevice's prefix.
_FUNCTIONS: dict[str, Function] = {
    **dict.fromkeys(("addi", "addf"), _on_signed(np.add)),
    **dict.fromkeys(("subi", "subf"), _on_signed(np.subtract)),
    **dict.fromkeys(("muli", "mulf"), np.multiply),
    **dict.fromkeys(("divf", "precise_divf", "fdivide", "fdiv_rn"), np.divide),
    **dict.fromkeys(("remf", "fmod"), np.fmod),
    **dict.fromkeys(("absi", "absf", "abs", "fabs"), np.abs),
    **dict.fromkeys(("sqrt", "precise_sqrt", "fsqrt_rn"), np.sqrt),
    **dict.fromkeys(("maxsi", "maximumf"), _on_signed(np.maximum)),
    **dict.fromkeys(("minsi", "minimumf"), _on_signed(np.minimum)),
    **dict.fromkeys(("maxnumf", "fmax"), np.fmax),
    **dict.fromkeys(("minnumf", "fmin"), np.fmin),
    **dict.fromkeys(("rint", "llrint", "nearbyint"), np.rint),
    **dict.fromkeys(("finite", "isfinite"), np.isfinite),
    **dict.fromkeys(("popc", "popcll"), _count_bits),
    **dict.fromkeys(("ffs", "ffsll"), lambda x: _count_bits(x ^ (x - 1)) * (x != 0)),
    **{name: getattr(np, name) for name in ("exp", "exp2", "expm1", "log", "log2", "log10")},
    **{name: getattr(np, name) for name in ("log1p", "sin", "cos", "tanh", "floor", "ceil")},
    **{name: getattr(np, name) for name in ("trunc", "isnan", "isinf", "signbit", "copysign")},
    "negf": np.negative,
    "divsi": _truncating_quotient,
    "remsi": _remainder,
    "divui": _on_unsigned(np.floor_divide),
    "remui": _on_unsigned(np.mod),
    "maxui": _on_unsigned(np.maximum),
    "minui": _on_unsigned(np.minimum),
    "mulhiui": _on_unsigned(_high_product),
    "andi": np.bitwise_and,
    "ori": np.bitwise_or,
    "xori": np.bitwise_xor,
    "shli": np.left_shift,
    "shrsi": np.right_shift,
    "shrui": _on_unsigned(np.right_shift),
    "clampf": np.clip,
    "pow": np.power,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "round": lambda x: np.trunc(x + np.copysign(0.5, x, dtype=np.float64)),
    "erf": np.vectorize(math.erf, otypes=[np.float64]),
    "fma": lambda a, b, c: a.astype(np.float64) * b + c,
    # Of a cast, only the reading of its operand is left to say.
    **dict.fromkeys(("extsi", "sitofp"), signed),
    **dict.fromkeys(("extui", "uitofp"), unsigned),
    **dict.fromkeys(("trunci", "extf", "truncf", "fp_to_fp", "fptosi"), _same),
    **dict.fromkeys(("int_to_ptr", "ptr_to_int"), _same),
    "fptoui": lambda x: x.astype(np.uint64),
}
_RELATIONS = {
    "eq": np.equal,
    "ne": np.not_equal,
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
}
ATOMIC: dict[str, Function] = {
    **dict.fromkeys(("add", "fadd"), np.add),
    "max": np.maximum,
    "min": np.minimum,
    "umax": _FUNCTIONS["maxui"],
    "umin": _FUNCTIONS["minui"],
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "exch": lambda found, given: given,
}


def element_of(kind: Type) -> Element:
    return POINTER if kind.is_pointer else element_named(kind.element)


def elementwise(operation: Operation) -> Function | None:
    """Return the operation as a function of its operands, if it is one of these."""
    name = operation.name.rpartition(".")[2]
    if name in _BUILDERS:
        return _BUILDERS[name](operation)
    if name == "extern_elementwise":
        name = _libdevice_name(operation.attribute("symbol"))
    if name not in _FUNCTIONS:
        return None
    function, result = _FUNCTIONS[name], element_of(operation.types[-1])
    if result.held.kind == "b":  # An integer is cut down to its lowest bit.
        return lambda *operands: (function(*operands).astype(np.int64) & 1).astype(bool)
    return lambda *operands: result.cast(function(*operands))


def _libdevice_name(symbol: str) -> str:
    """A last `f` or `d` may be the operand's type, or a part of the name, as in `isinf`."""
    name = re.sub("^__nv_(fast_)?", "", symbol)
    return name[:-1] if name not in _FUNCTIONS and name.endswith(("f", "d")) else name


def _integer_comparison(operation: Operation) -> Function:
    relation = _RELATIONS[operation.keyword[-2:]]
    return _on_unsigned(relation) if operation.keyword[0] == "u" else _on_signed(relation)


def _float_comparison(operation: Operation) -> Function:
    predicate = operation.keyword

    def compare(a: Array, b: Array) -> Array:
        unordered = np.isnan(a) | np.isnan(b)
        if predicate in ("ord", "uno"):
            return unordered == (predicate == "uno")
        holds = _RELATIONS[predicate[1:]](a, b)
        return holds | unordered if predicate[0] == "u" else holds & ~unordered

    # numpy's own comparisons already treat NaN as these predicates do.
    return _RELATIONS[predicate[1:]] if predicate in _AS_IN_NUMPY else compare


def _select(operation: Operation) -> Function:
    def select(condition: Array, a: Array, b: Array) -> Array:
        whole_tile = (1,) * (a.ndim - condition.ndim)
        return np.where(condition.reshape(condition.shape + whole_tile), a, b)

    return select


def _bitcast(operation: Operation) -> Function:
    source, result = (element_of(kind) for kind in operation.types[-2:])
    return lambda values: result.decode(source.encode(values).view(result.stored))


def _add_to_pointer(operation: Operation) -> Function:
    size = element_named(operation.types[0].element).stored.itemsize
    return lambda pointer, offset: pointer + offset.astype(np.int64) * size


def _constant(operation: Operation) -> Function:
    word = operation.keyword.removeprefix("dense<").removesuffix(">")
    kind = operation.types[-1] if " : " in operation.text else Type((), "i1", False)
    element = element_of(kind)
    if word.startswith("0x"):  # The bits of a float that has no decimal form.
        bits = np.array([int(word, 16)], f"u{element.stored.itemsize}")
        value = element.decode(bits.view(element.stored))
    elif word in ("true", "false"):
        value = np.array([word == "true"])
    else:
        value = element.cast(np.array([float(word) if element.is_float else int(word)]))
    constant = value.reshape((1,) * (1 + len(kind.shape)))
    return lambda: constant


_AS_IN_NUMPY = ("oeq", "olt", "ole", "ogt", "oge", "une")
_BUILDERS = {
    "cmpi": _integer_comparison,
    "cmpf": _float_comparison,
    "select": _select,
    "bitcast": _bitcast,
    "addptr": _add_to_pointer,
    "constant": _constant,
}
