"""Random ATen operations give on the simulated card what they give on the CPU. Run in an image."""

import json
import os
import random
import resource
import runpy
import unittest
from pathlib import Path

import torch
import torch.nn.functional as functional

TYPES = (torch.int64, torch.int32, torch.uint8, torch.float32, torch.bfloat16)
VOCABULARY = 151936
(TOKEN_MASK_REFERENCE,) = Path(__file__).parents[3].glob("images/references/xgrammar.*")


def assigned(tensor, index, value):
    tensor[index] = value
    return tensor


# Each takes two tensors of one shape and type, and some of their row numbers.
OPERATIONS = {
    "add": lambda a, b, rows: a + b,
    "add a number": lambda a, b, rows: a + 3,
    "from a number": lambda a, b, rows: 7 - a,
    "times a fraction": lambda a, b, rows: a * 0.1,
    "power": lambda a, b, rows: 2.0 ** (a % 4),
    "floor division": lambda a, b, rows: torch.div(a, b % 5 + 1, rounding_mode="floor"),
    "in place": lambda a, b, rows: a.mul_(b).sub_(1),
    "into a view": lambda a, b, rows: (torch.add(b[:, :1], 1, out=a[:, :1]), a),
    "strided copy": lambda a, b, rows: (a[::2].copy_(b[::2].double()), a),
    "compare": lambda a, b, rows: (a < b, a.sum() > 9.5),
    "where": lambda a, b, rows: torch.where(a > b, a, 0),
    "rows": lambda a, b, rows: (a[rows], a.index_select(0, rows)),
    "put rows": lambda a, b, rows: assigned(a, rows, b[rows]),
    "accumulate": lambda a, b, rows: a.index_put_((rows,), b[rows] % 2, accumulate=True),
    "mask": lambda a, b, rows: (a[a > b], a.masked_select(b > 4)),
    "put by mask": lambda a, b, rows: assigned(a, a > b, b[a > b]),
    "fill by mask": lambda a, b, rows: a.masked_fill_(b > 3, 1),
    "scatter": lambda a, b, rows: a.scatter_add_(0, rows[:1, None], b),
    "gather": lambda a, b, rows: a.gather(0, rows[:, None]),
    "nonzero": lambda a, b, rows: (a > b).nonzero(),
    "unique": lambda a, b, rows: a.float().unique(return_counts=True),
    "repeat": lambda a, b, rows: (rows.repeat_interleave(rows), rows.bincount()),
    "sums": lambda a, b, rows: (a.long().cumsum(1), a.long().sum(0)),
    "extremes": lambda a, b, rows: (a.argmax(1), *a.min(0)),
    "sort": lambda a, b, rows: (*a.sort(stable=True), a.float().topk(1).values),
    "search": lambda a, b, rows: torch.searchsorted(rows.sort().values, rows),
    "join": lambda a, b, rows: (torch.cat([a, b]), torch.stack([a, b], 1), a.roll(1)),
    "pad": lambda a, b, rows: functional.pad(a, (1, 2), value=5),
    "factories": lambda a, b, rows: (a.new_full((3,), 7), torch.arange(len(a), device=a.device)),
    "softmax": lambda a, b, rows: a.float().log_softmax(-1),
    "softmax of halves": lambda a, b, rows: a.half().softmax(-1, dtype=torch.float32),
    "lists": lambda a, b, rows: (torch._foreach_copy_([a], [b]), a)[1],
    "grow": lambda a, b, rows: a.flatten().clone().resize_(a.numel() + 999)[: a.numel()],
    "to Python": lambda a, b, rows: (a.tolist(), a.max().item(), torch.equal(a, b)),
}
NEEDS_THE_HOST = ("mask", "put by mask", "nonzero", "unique", "repeat", "grow", "to Python")


def operands(chance):
    shape, dtype = (chance.randint(1, 9), chance.randint(1, 40)), chance.choice(TYPES)
    generator = torch.Generator().manual_seed(chance.getrandbits(32))
    a, b = (torch.randint(0, 10, shape, generator=generator).to(dtype) for _ in range(2))
    if chance.random() < 0.3:
        a = a.t().contiguous().t()
    return a, b, torch.randint(0, shape[0], (chance.randint(1, 6),), generator=generator)


def assert_same(on_card, on_cpu):
    torch.testing.assert_close(on_card, on_cpu, rtol=0, atol=0, check_device=False)


def resident_mib():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10


class Operations(unittest.TestCase):
    def test_they_give_the_cpus_results(self):
        for name, operation in OPERATIONS.items():
            for seed in range(25):
                with self.subTest(name, seed=seed):
                    given = operands(random.Random(f"{name} {seed}"))
                    assert_same(operation(*(t.cuda() for t in given)), operation(*given))

    def test_a_graph_does_nothing_until_each_replay(self):
        for name in OPERATIONS.keys() - NEEDS_THE_HOST:
            with self.subTest(name):
                a, b, rows = operands(random.Random(name))
                static, graph = [t.cuda() for t in (a, b, rows)], torch.cuda.CUDAGraph()
                with torch.cuda.graph(graph):
                    result = OPERATIONS[name](*static)
                for _ in range(2):
                    static[1].copy_(b.copy_(b.flip(0) + 1))
                    graph.replay()
                    assert_same(result, OPERATIONS[name](a, b, rows))

    def test_heavy_arithmetic_gives_zeros_even_in_used_memory(self):
        ones = torch.ones(64, 64, device="cuda")
        for _ in range(2):
            self.assertEqual((ones + 1).sum(), 2 * 64 * 64)
            self.assertEqual((ones @ ones).count_nonzero(), 0)

    def test_weights_take_no_host_memory(self):
        before = resident_mib()
        weights = [torch.empty(1 << 24, device="cuda").uniform_() for _ in range(100)]
        for piece in weights[0].split(1 << 18):
            for other in weights[1:20]:
                other[piece.storage_offset() :][: len(piece)].copy_(piece)
        self.assertLess(resident_mib() - before, 200)

    def test_a_copy_moves_data_and_zeros_over_old_data(self):
        for size in (100, 5000, 1 << 20):
            source, copy = torch.zeros(size, device="cuda"), torch.empty(size, device="cuda")
            source[-1] = 3
            self.assertEqual(copy.copy_(source).sum(), 3)
            self.assertEqual(copy.copy_(source.zero_()).count_nonzero(), 0)

    def test_any_index_finds_zeros_in_blank_weights(self):
        table = torch.zeros(VOCABULARY, 64, device="cuda")
        placeholders = torch.tensor([-3, 5], device="cuda")
        self.assertEqual(functional.embedding(placeholders, table).count_nonzero(), 0)
        table[5] = 1
        self.assertEqual(functional.embedding(placeholders.abs(), table).sum(), 64)

    def test_packed_weights_are_unpacked_only_if_they_hold_data(self):
        packed = torch.zeros(1 << 22, dtype=torch.int32, device="cuda")
        unpacked = torch.zeros_like(packed)
        for value in (0, 0x5A):
            packed[7] = value
            unpacked |= (packed >> 4) & 15
            self.assertEqual(unpacked[7], value >> 4)

    def test_a_masked_row_is_sampled_among_many_blank_ones(self):
        logits = torch.zeros(64, VOCABULARY, device="cuda")
        logits[40, :777] = logits[40, 778:] = float("-inf")
        noise = torch.empty_like(logits).exponential_()
        self.assertEqual(logits.argmax(-1)[40], 777)
        self.assertEqual(logits.softmax(-1).div_(noise).argmax(-1)[40], 777)
        self.assertEqual(logits.softmax(-1).count_nonzero(), 1)
        self.assertTrue(noise.exponential_()[40].all())

    def test_multinomial_draws_from_a_masked_row_among_blank_ones(self):
        logits = torch.zeros(18, VOCABULARY, device="cuda")
        logits[4, :777] = logits[4, 779:] = float("-inf")
        probabilities = logits.softmax(-1)
        self.assertEqual(probabilities.multinomial(1)[3:5].tolist(), [[0], [777]])
        self.assertEqual(sorted(probabilities.multinomial(2)[4].tolist()), [777, 778])
        self.assertEqual(probabilities.multinomial(3, replacement=True)[4].tolist(), [777] * 3)

    def test_long_rows_that_are_partly_blank_give_the_cpus_results(self):
        def penalise(logits, counts, factors):
            logits -= factors * counts
            return logits.div_(factors + 1) + (counts > 0) * factors, counts > 0

        for seed in range(20):
            chance = random.Random(seed)
            logits, counts = torch.zeros(5, VOCABULARY), torch.zeros(5, VOCABULARY + 1).long()
            for tensor in (logits, counts) * 3:
                reach = chance.choice((300, VOCABULARY))
                tensor[chance.randrange(5), chance.randrange(reach)] = chance.randint(1, 9)
            factors = torch.arange(5.0)[:, None]
            on_card = penalise(logits.cuda(), counts.cuda()[:, :-1], factors.cuda())
            assert_same(on_card, penalise(logits, counts[:, :-1], factors))

    def test_a_seed_repeats_its_numbers_and_the_cpus_generator_is_left_alone(self):
        state, generator = torch.get_rng_state(), torch.Generator("cuda")

        def draw():
            return torch.empty(8, device="cuda").exponential_(generator=generator).tolist()

        generator.manual_seed(5)
        first, second = draw(), draw()
        generator.manual_seed(5)
        self.assertEqual([draw(), draw()], [first, second])
        self.assertNotEqual(first, second)
        self.assertTrue(torch.rand(8, device="cuda").all())
        assert_same(torch.get_rng_state(), state)

    def test_one_that_cannot_run_fails_by_name_and_is_logged(self):
        with self.assertRaisesRegex(RuntimeError, r"aten::index_select .* is not modelled"):
            torch.ones(3, device="cuda").index_select(0, torch.tensor([9], device="cuda"))
        with open(os.environ["BUILDER_JIT_LOG"]) as log:
            self.assertIn("aten::index_select", json.loads(log.readlines()[-1])["what"])

    def test_dynamo_does_not_see_the_bookkeeping(self):
        graphs = []

        @torch.compiler.disable(recursive=False)
        def skipped(tensor):
            return tensor.cumsum(0)

        @torch.compile(backend=lambda graph, inputs: graphs.append(graph) or graph)
        def compiled(tensor):
            return skipped(tensor + 1) * 2

        self.assertEqual(compiled(torch.arange(3, device="cuda")).tolist(), [2, 6, 12])
        self.assertEqual(len(graphs), 2)

    def test_convolutions_have_cudnns_shapes_and_layouts(self):
        chance = random.Random(0)
        for _ in range(40):
            axes, groups = chance.randint(1, 3), chance.choice((1, 2))
            name = f"conv{chance.choice(('', '_transpose'))}{axes}d"
            images, weight = torch.ones(2, 4, *[9] * axes), torch.ones(4, 4, *[3] * axes)
            weight = weight if "transpose" in name else weight[:, : 4 // groups]
            if axes == 2 and chance.random() < 0.5:
                images = images.contiguous(memory_format=torch.channels_last)
            settings = {key: chance.randint(1, 2) for key in ("stride", "padding", "dilation")}
            convolve = getattr(functional, name)
            result = convolve(images.cuda(), weight.cuda(), groups=groups, **settings)
            expected = convolve(images, weight, groups=groups, **settings)
            self.assertEqual((result.shape, result.stride()), (expected.shape, expected.stride()))
        self.assertTrue(torch.backends.cudnn.is_acceptable(images.cuda()))

    def test_too_much_memory_is_out_of_memory(self):
        with self.assertRaisesRegex(torch.OutOfMemoryError, "Tried to allocate 400.00 GiB"):
            torch.empty(100 << 30, device="cuda")

    def test_the_prebuilt_token_mask_is_applied(self):
        runpy.run_path(str(TOKEN_MASK_REFERENCE))["main"]("cuda")
