"""The simulated card's runner of Triton IR, against the same programs in Python's own integers."""

import ctypes
import importlib
import math
import random
import struct
from functools import partial

import numpy as np
import pytest

from builder.serve.simulation_library import SOURCES

TILE, PROGRAMS = 4, 7
T, MASK, POINTERS = f"tensor<{TILE}xi32>", f"tensor<{TILE}xi1>", f"tensor<{TILE}x!tt.ptr<i32>>"


@pytest.fixture
def ir(monkeypatch):
    monkeypatch.syspath_prepend(SOURCES)
    importlib.import_module("bookkeeping.ir.kernel")
    return importlib.import_module("bookkeeping.ir")


def module_of(body, parameters="%in: !tt.ptr<i32>, %out: !tt.ptr<i32>"):
    head = f'tt.func public @k({parameters} loc("a(b"(#loc))) attributes {{noinline = false}} {{'
    return "\n".join(['#loc = loc("k.py":1:0)', "module {", head, *body, "tt.return", "}", "}"])


def launch(ir, code, programs, *arrays):
    def block_of(address):
        bounds = ((a.ctypes.data, a.ctypes.data + a.nbytes) for a in arrays)
        return next(((start, end) for start, end in bounds if start <= address < end), (0, 0))

    def holds_data(address, size):
        return any(ctypes.string_at(address, size))

    kernel = ir.kernel.Kernel(code)
    pointers = [ctypes.c_int64(array.ctypes.data) for array in arrays]
    arguments = kernel.read_arguments([ctypes.addressof(pointer) for pointer in pointers])
    kernel.launch(block_of, holds_data, (programs, 1, 1), arguments)


def wrapped(number):
    return (number + 2**31) % 2**32 - 2**31


def quotient(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


BINARY = {
    "arith.addi": lambda a, b: a + b,
    "arith.subi": lambda a, b: a - b,
    "arith.muli": lambda a, b: a * b,
    "arith.xori": lambda a, b: a ^ b,
    "arith.maxsi": max,
    "arith.minui": lambda a, b: min(a % 2**32, b % 2**32),
    "tt.mulhiui": lambda a, b: (a % 2**32) * (b % 2**32) >> 32,
}
BY_A_CONSTANT = {
    "arith.divsi": quotient,
    "arith.remsi": lambda a, b: a - b * quotient(a, b),
    "arith.divui": lambda a, b: a % 2**32 // b,
    "arith.shli": lambda a, b: a << b,
    "arith.shrsi": lambda a, b: a >> b,
    "arith.shrui": lambda a, b: a % 2**32 >> b,
}
PREDICATES = {"slt": lambda a, b: a < b, "uge": lambda a, b: a % 2**32 >= b % 2**32}


class Writer:
    """Writes a random program. An expression is its name, and a function that evaluates it."""

    def __init__(self, seed):
        self.chance, self.lines, self.count = random.Random(seed), [], 0

    def name(self):
        self.count += 1
        return f"%v_{self.count}"

    def emit(self, text):
        name = self.name()
        self.lines.append(f"{name} = {text}" + ("" if text.endswith("{") else " loc(#loc)"))
        return name

    def expression(self, scope, depth):
        if depth == 0:
            name = self.chance.choice(scope)
            return name, lambda values: values[name]
        kinds = (self.binary, self.by_constant, self.select, self.scan, self.branch, self.loop)
        return self.chance.choice(kinds)(lambda *more: self.expression([*scope, *more], depth - 1))

    def binary(self, operand):
        (a, left), (b, right), kind = operand(), operand(), self.chance.choice(sorted(BINARY))
        name = self.emit(f"{kind} {a}, {b} : {T}")
        return name, lambda v: [wrapped(n) for n in map(BINARY[kind], left(v), right(v))]

    def by_constant(self, operand):
        (a, left), kind = operand(), self.chance.choice(sorted(BY_A_CONSTANT))
        number = self.chance.randint(1, 31)
        constant = self.emit(f"arith.constant dense<{number}> : {T}")
        name = self.emit(f"{kind} {a}, {constant} : {T}")
        return name, lambda v: [wrapped(BY_A_CONSTANT[kind](n, number)) for n in left(v)]

    def select(self, operand):
        (a, left), (b, right), kind = operand(), operand(), self.chance.choice(sorted(PREDICATES))
        mask = self.emit(f"arith.cmpi {kind}, {a}, {b} : {T}")
        name = self.emit(f"arith.select {mask}, {a}, {b} : {MASK}, {T}")
        holds = PREDICATES[kind]
        return name, lambda v: list(map(lambda x, y: x if holds(x, y) else y, left(v), right(v)))

    def summed(self, operation, tile, result):
        name, a, b = self.emit(operation.format(tile) + " ({"), self.name(), self.name()
        self.lines.append(f"^bb0({a}: i32 loc(unknown), {b}: i32 loc(unknown)):")
        self.lines.append(f"tt.reduce.return {self.emit(f'arith.addi {a}, {b} : i32')} : i32")
        self.lines.append(f"}}) : ({T}) -> {result} loc(#loc)")
        return name

    def scan(self, operand):
        (a, tile), reverse = operand(), self.chance.choice(("true", "false"))
        name = self.summed(f'"tt.scan"({{}}) <{{{{axis = 0 : i32, reverse = {reverse}}}}}>', a, T)

        def sums(values):
            found = tile(values)
            parts = (found[i:] if reverse == "true" else found[: i + 1] for i in range(TILE))
            return [wrapped(sum(part)) for part in parts]

        return name, sums

    def small_scalar(self, operand):
        """From 0 to 3, and not the same in every program."""
        a, tile = operand()
        total = self.summed('"tt.reduce"({}) <{{axis = 0 : i32}}>', a, "i32")
        return self.emit(f"arith.andi {total}, %c3 : i32"), lambda v: sum(tile(v)) & 3

    def branch(self, operand):
        scalar, number = self.small_scalar(operand)
        name = self.emit(f"scf.if {self.emit(f'arith.cmpi sgt, {scalar}, %c1 : i32')} -> ({T}) {{")
        a, then = operand()
        self.lines += [f"scf.yield {a} : {T}", "} else {"]
        b, otherwise = operand()
        self.lines += [f"scf.yield {b} : {T}", "} loc(#loc)"]
        return name, lambda v: then(v) if number(v) > 1 else otherwise(v)

    def loop(self, operand):
        (end, turns), (first, initial), own = self.small_scalar(operand), operand(), self.name()
        header = f"scf.for {self.name()} = %c0 to {end} step %c1 iter_args({own} = {first})"
        name = self.emit(f"{header} -> ({T})  : i32 {{")
        a, term = operand(own)
        self.lines += [f"scf.yield {self.emit(f'arith.addi {own}, {a} : {T}')} : {T}", "}"]

        def looped(values):
            carried = initial(values)
            for _ in range(turns(values)):
                terms = term({**values, own: carried})
                carried = [wrapped(x + y) for x, y in zip(carried, terms, strict=True)]
            return carried

        return name, looped


PROLOGUE = [
    *(f"%c{n} = arith.constant {n} : i32" for n in (0, 1, 3, TILE)),
    "%id = tt.get_program_id x : i32",
    f"%first = arith.muli %id, %c{TILE} : i32",
    f"%firsts = tt.splat %first : i32 -> {T}",
    f"%lanes = tt.make_range {{end = {TILE} : i32, start = 0 : i32}} : {T}",
    f"%places = arith.addi %firsts, %lanes : {T}",
    *(f"%{p}_0 = tt.splat %{p} : !tt.ptr<i32> -> {POINTERS}" for p in ("in", "out")),
    *(f"%{p}_1 = tt.addptr %{p}_0, %places : {POINTERS}, {T}" for p in ("in", "out")),
    f"%x = tt.load %in_1 : {POINTERS}",
]


def test_random_programs_give_what_pythons_integers_give(ir):
    for seed in range(150):
        writer = Writer(seed)
        result, evaluate = writer.expression(["%x", "%lanes", "%firsts"], 3)
        scalar, number = writer.small_scalar(partial(writer.expression, ["%x"], 1))
        returns = writer.emit(f"arith.cmpi eq, {scalar}, %c0 : i32")
        ending = [f"cf.cond_br {returns}, ^bb1, ^bb2", "^bb1:  // pred: ^bb0", "tt.return", "^bb2:"]
        code = [*PROLOGUE, *writer.lines, *ending, f"tt.store %out_1, {result} : {POINTERS}"]
        given = np.random.default_rng(seed).integers(-(2**31), 2**31, (PROGRAMS, TILE), np.int32)
        out = np.full_like(given, 5)
        launch(ir, module_of(code), PROGRAMS, given, out)
        for row, tile in enumerate(given.tolist()):
            values = {"%x": tile, "%lanes": list(range(TILE)), "%firsts": [row * TILE] * TILE}
            expected = evaluate(values) if number(values) else [5] * TILE
            assert out[row].tolist() == expected, f"seed {seed}, program {row}"


def test_atomics_on_one_address_take_turns(ir):
    code = [
        *PROLOGUE,
        f"%one = arith.constant dense<1> : {T}",
        f"%old = tt.atomic_rmw add, acq_rel, gpu, %in_0, %one : ({POINTERS}, {T}) -> {T}",
        f"tt.store %out_1, %old : {POINTERS}",
    ]
    counters, out = np.zeros((2, PROGRAMS * TILE), np.int32)
    launch(ir, module_of(code), PROGRAMS, counters, out)
    assert (counters[0], sorted(out)) == (PROGRAMS * TILE, list(range(PROGRAMS * TILE)))


def test_an_access_between_two_blocks_is_refused_and_not_made(ir):
    code = module_of([*PROLOGUE, f"%p = tt.addptr %out_0, %x : {POINTERS}, {T}"])
    code = code.replace("tt.return", f"tt.store %p, %x : {POINTERS}\ntt.return")
    whole = np.zeros(12, np.int32)
    whole[8:] = [1, 5, 8, 2]
    with pytest.raises(ir.CannotRunError, match=f"{whole[5:].ctypes.data:#x}, which is outside"):
        launch(ir, code, 1, whole[8:], whole[:4])
    assert not whole[4:8].any()


def test_an_unknown_operation_is_named(ir):
    code = module_of([*PROLOGUE, f"%y = tt.novel %x : {T}"])
    with pytest.raises(ir.CannotRunError, match=r"tt\.novel"):
        launch(ir, code, 1, np.zeros(TILE, np.int32), np.zeros(TILE, np.int32))


@pytest.mark.parametrize(
    ("lines", "small", "large"),
    [
        (["tt.load %p : !tt.ptr<i32>", "tt.store %p, %v : !tt.ptr<f32>"], True, True),
        (["tt.load %p : !tt.ptr<f32>", "arith.addf", "tt.store %p : !tt.ptr<i64>"], True, True),
        (["tt.load %p : !tt.ptr<f32>", "tt.store %p, %v : !tt.ptr<f32>"], True, False),
        (["tt.load %p : !tt.ptr<f32>", "arith.mulf", "tt.store %p : !tt.ptr<i8>"], False, False),
        (["tt.load %p : !tt.ptr<f32>", "scf.while", "tt.atomic_rmw : !tt.ptr<i32>"], False, False),
        (["tt.load %p : !tt.ptr<bf16>", "tt.store %p, %v : !tt.ptr<bf16>"], False, False),
        (["tt.load %p : !tt.ptr<i32>", "tt.store %p, %v : !tt.ptr<bf16>"], True, True),
        (["tt.load %p : !tt.ptr<i1>", "arith.mulf", "tt.store %p : !tt.ptr<f32>"], False, False),
        (["%p: !tt.ptr<i1>", "arith.mulf", "tt.store %p : !tt.ptr<i8>"], True, True),
        (["tt.dot", "tt.store %p, %v : !tt.ptr<i32>"], False, False),
    ],
    ids=[
        "a mask",
        "a sampler",
        "a copy",
        "a quantiser",
        "a search",
        "activations",
        "a 16-bit mask",
        "arithmetic that reads flags",
        "flags from floats",
        "a product",
    ],
)
def test_only_bookkeeping_is_run(ir, lines, small, large):
    kernel = ir.kernel.Kernel("\n".join([*lines, "tensor<1024xi32>"]))
    assert (kernel.is_run((8, 1, 1)), kernel.is_run((64, 149, 1))) == (small, large)


@pytest.mark.parametrize(
    ("name", "largest", "least"),
    [("f8E4M3FN", 448, 2**-9), ("f8E5M2", 57344, 2**-16), ("bf16", 2**128 - 2**120, 2**-133)],
)
def test_narrow_floats_round_to_the_nearest_even(ir, name, largest, least):
    element = ir.elements.element_named(name)
    values = element.decode(np.arange(1 << (8 * element.stored.itemsize - 1), dtype=element.stored))
    finite = [value for value in values.tolist() if math.isfinite(value)]
    assert (finite[1], finite[-1]) == (least, largest)
    for code in random.Random(0).sample(range(len(finite) - 1), 100):
        halfway = (finite[code] + finite[code + 1]) / 2
        (bits,) = struct.unpack("I", struct.pack("f", halfway))
        around = np.array([bits - 1, bits, bits + 1], np.uint32).view(np.float32)
        assert element.encode(around).tolist() == [code, code + code % 2, code + 1]
        assert element.cast(-around)[0] == -finite[code]


@pytest.mark.parametrize(("turns", "written"), [(2, [7, 7]), (1 << 10, [0, 7])])
def test_a_long_loop_over_blank_floats_is_left_out(ir, turns, written):
    tile = "tensor<1024x!tt.ptr<f32>>"
    body = [
        *(f"%c{n} = arith.constant {n} : i32" for n in {0, 1, 7, 1024, turns}),
        "%program = tt.get_program_id x : i32",
        "%first = arith.muli %program, %c1024 : i32",
        "%row = tt.addptr %in, %first : !tt.ptr<f32>, i32",
        f"%starts = tt.splat %row : !tt.ptr<f32> -> {tile}",
        "%lanes = tt.make_range {end = 1024 : i32, start = 0 : i32} : tensor<1024xi32>",
        f"%rows = tt.addptr %starts, %lanes : {tile}, tensor<1024xi32>",
        f"scf.for %turn = %c0 to %c{turns} step %c1  : i32 {{",
        f"%floats = tt.load %rows : {tile}",
        "}",
        "%place = tt.addptr %out, %program : !tt.ptr<i32>, i32",
        "tt.store %place, %c7 : !tt.ptr<i32>",
    ]
    floats, out = np.zeros((2, 1024), np.float32), np.zeros(2, np.int32)
    floats[1, 500] = 1
    launch(ir, module_of(body, "%in: !tt.ptr<f32>, %out: !tt.ptr<i32>"), 2, floats, out)
    assert out.tolist() == written
