"""Triton kernels give on the simulated card what torch gives on the CPU. Run in an image."""

import random
import unittest

import torch
import triton
import triton.language as tl

INFINITY = float("inf")


@triton.jit
def positions(starts, computed, out, BLOCK: tl.constexpr):
    row = tl.program_id(0)
    start, end = tl.load(starts + row), tl.load(starts + row + 1)
    if start == end:
        return
    for first in range(0, end - start, BLOCK):
        lanes = first + tl.arange(0, BLOCK)
        tl.store(out + start + lanes, tl.load(computed + row) + lanes, lanes < end - start)


@triton.jit
def statistics(values, size, best, sums, counts, BLOCK: tl.constexpr):
    row, lanes = tl.program_id(0), tl.arange(0, BLOCK)
    tile = tl.load(values + row * size + lanes, lanes < size, -1.0).to(tl.float32)
    tl.store(best + row, tl.argmax(tile, 0))
    tl.store(sums + row * size + lanes, tl.cumsum(tile.to(tl.int32), 0), lanes < size)
    tl.atomic_add(counts + tile.to(tl.int32), 1, lanes < size)


@triton.jit(noinline=True)
def halved_or_tripled(number):
    if number % 2 == 0:
        return number // 2
    return 3 * number + 1


@triton.jit
def collatz(numbers, out):
    number, steps = tl.load(numbers + tl.program_id(0)), 0
    while number != 1:
        number = halved_or_tripled(number)
        steps += 1
    tl.store(out + tl.program_id(0), steps)


@triton.jit
def rearranged(values, transposed, ordered, bins, SIZE: tl.constexpr):
    lanes = tl.program_id(0) * SIZE * SIZE + tl.arange(0, SIZE * SIZE)
    flat = tl.load(values + lanes)
    tl.store(transposed + lanes, tl.trans(flat.reshape(SIZE, SIZE)).reshape(SIZE * SIZE))
    tl.store(ordered + lanes, tl.sort(flat))
    tl.store(bins + tl.program_id(0) * 32 + tl.arange(0, 32), tl.histogram(flat, 32))


@triton.jit
def narrowed(values, out, done, BLOCK: tl.constexpr):
    lanes = tl.arange(0, BLOCK)
    tl.store(out + lanes, tl.load(values + lanes).to(out.dtype.element_ty))
    tl.store(done, 1)


@triton.jit
def philox(out):
    tl.store(out, tl.randint(0, tl.program_id(0)).to(tl.uint32).to(tl.int64))


@triton.jit
def block_maxima(logits, size, values, places, BLOCK: tl.constexpr):
    row, block = tl.program_id(0), tl.program_id(1)
    lanes = block * BLOCK + tl.arange(0, BLOCK)
    tile = tl.load(logits + row * size + lanes, lanes < size, float("-inf"))
    value, place = tl.max(tile, 0, return_indices=True)
    tl.store(values + row * tl.num_programs(1) + block, value)
    tl.store(places + row * tl.num_programs(1) + block, block * BLOCK + place)


@triton.jit
def doubled(values, out):
    tl.store(out, tl.load(values) * 2.0)


@triton.jit
def assembly(out):
    tl.store(out, tl.inline_asm_elementwise("mov.u32 $0, %smid;", "=r", [], tl.int32, False, 1))


def integers(*shape, dtype=torch.int32):
    return torch.zeros(shape, dtype=dtype, device="cuda")


class Kernels(unittest.TestCase):
    def setUp(self):
        torch.manual_seed(0)
        self.chance = random.Random(0)

    def test_loops_and_early_returns(self):
        for _ in range(30):
            lengths = torch.randint(0, 40, (self.chance.randint(1, 50),))
            lengths[::3] = 0
            computed = torch.randint(0, 999, lengths.shape)
            starts = torch.cat([torch.zeros(1, dtype=torch.int64), lengths.cumsum(0)])
            out = integers(int(starts[-1]) + 1)
            positions[(len(lengths),)](starts.cuda(), computed.cuda(), out, 16)
            ranges = map(range, computed, computed + lengths)
            expected = [number for numbers in ranges for number in numbers]
            self.assertEqual(out.tolist(), [*expected, 0])

    def test_reductions_scans_and_atomics(self):
        for _ in range(30):
            rows, size = self.chance.randint(1, 20), self.chance.choice((3, 48, 64))
            values = torch.randint(0, 9, (rows, size))
            best, sums, counts = integers(rows), integers(rows, size), integers(9)
            statistics[(rows,)](values.bfloat16().cuda(), size, best, sums, counts, 64)
            self.assertEqual(best.tolist(), values.argmax(1).tolist())
            self.assertEqual(sums.tolist(), values.cumsum(1).tolist())
            self.assertEqual(counts.tolist(), values.flatten().bincount(minlength=9).tolist())

    def test_calls_and_while_loops(self):
        out = integers(4)
        collatz[(4,)](torch.tensor([1, 6, 27, 97], device="cuda"), out)
        self.assertEqual(out.tolist(), [0, 8, 111, 118])

    def test_tiles_are_rearranged(self):
        values = torch.randint(0, 32, (5, 8, 8), dtype=torch.int32)
        transposed, ordered, bins = integers(5, 8, 8), integers(5, 64), integers(5, 32)
        rearranged[(5,)](values.cuda(), transposed, ordered, bins, 8)
        self.assertEqual(transposed.tolist(), values.transpose(1, 2).tolist())
        self.assertEqual(ordered.tolist(), values.flatten(1).sort().values.tolist())
        self.assertEqual(
            bins.tolist(), [v.bincount(minlength=32).tolist() for v in values.flatten(1)]
        )

    def test_narrow_floats_round_as_torchs(self):
        values = torch.cat([torch.randn(512) * 9, torch.randint(-64, 64, (512,)) / 16])
        for dtype in (torch.float16, torch.bfloat16, torch.float8_e5m2):
            out = torch.empty(1024, dtype=dtype, device="cuda")
            narrowed[(1,)](values.cuda(), out, integers(1), 1024)
            self.assertEqual(out.cpu().float().tolist(), values.to(dtype).float().tolist())

    def test_random_numbers_are_philoxs(self):
        out = integers(1, dtype=torch.int64)
        philox[(1,)](out)
        self.assertEqual(out.item(), 0x6627E8D5)  # Philox4x32-10 of a zero key and counter.

    def test_a_masked_row_is_sampled_among_many_blank_ones(self):
        logits = torch.zeros(64, 151936, device="cuda")
        logits[40, :77777] = logits[40, 77778:] = -INFINITY
        values, places = torch.empty(64, 149, device="cuda"), integers(64, 149)
        block_maxima[(64, 149)](logits, logits.shape[1], values, places, 1024)
        tokens = places.gather(1, values.argmax(1, keepdim=True)).flatten()
        self.assertEqual(tokens.tolist(), [0] * 40 + [77777] + [0] * 23)

    def test_a_graph_replays_kernels_and_operations_in_order(self):
        numbers, out, graph = integers(1, dtype=torch.int64), integers(1), torch.cuda.CUDAGraph()
        collatz[(1,)](numbers + 1, out)
        with torch.cuda.graph(graph):
            numbers += 3
            collatz[(1,)](numbers, out)
            twice = out * 2
        self.assertEqual([(graph.replay(), twice.item())[1] for _ in range(3)], [14, 16, 38])

    def test_inductors_integer_kernels_run(self):
        def function(tokens, table):
            return torch.where(tokens < 0, table[(-tokens).clamp(min=0)], tokens), (table > 4).sum()

        tokens, table = torch.randint(-9, 9, (50,)), torch.randint(0, 9, (10,))
        compiled = torch.compile(function)
        for _ in range(2):  # The second call may take a quicker way to the launch.
            tokens = tokens.flip(0)
            result = compiled(tokens.cuda(), table.cuda())
            torch.testing.assert_close(result, function(tokens, table), check_device=False)

    def test_arithmetic_on_floats_does_nothing(self):
        out = torch.zeros(1, device="cuda")
        doubled[(1,)](torch.ones(1, device="cuda"), out)
        self.assertEqual(out.item(), 0)

    def test_one_that_cannot_run_fails_by_name(self):
        with self.assertRaisesRegex(RuntimeError, r"kernel assembly \(tt.elementwise_inline_asm"):
            assembly[(1,)](integers(1))
        starts = torch.tensor([1 << 45, (1 << 45) + 1], device="cuda")
        with self.assertRaisesRegex(RuntimeError, r"kernel positions \(an access to 0x"):
            positions[(1,)](starts, starts, integers(1), 16)
