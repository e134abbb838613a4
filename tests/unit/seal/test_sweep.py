import json
import random

import pytest

from builder.agent.traffic import sweep


def bodies(batches):
    return [body for batch in batches for _, body, _ in batch.requests]


def triton_class(number):
    return "one" if number == 1 else number % 16 == 0


@pytest.mark.parametrize("seed", range(40))
def test_every_variant_of_a_tiled_kernel_is_reached(seed):
    """A made-up kernel, whose tile is chosen as vLLM's MoE chooses one: by steps or by a table."""
    chance = random.Random(seed)
    sizes = [1, 2, 4, 8, 16, 24, 32, 48, 64, 96, 128, 256, 512, 1024, 1536, 2048, 3072, 4096]
    table = sorted(chance.sample(sizes, 6))
    top_k, experts = chance.randint(1, 10), chance.choice([8, 60, 64, 72, 128, 160])

    def variant(count):
        nearest = min(table, key=lambda size: abs(size - count))
        tile = sum(count > size for size in table) if seed % 2 else nearest
        return tile, triton_class(count * top_k), triton_class(count * top_k + experts * 63)

    reached = set(map(variant, sweep.choose_token_counts(8192)))
    assert reached == set(map(variant, range(1, 8193)))


def test_each_sampler_runs_alone_at_every_batch_size_past_16():
    waves = [batch for batch in sweep.sweep_sizes(4096, 8192) if "wave" in batch.name]
    alone = {}
    for wave in waves[:-1]:
        sent = bodies([wave])
        assert len({body["max_tokens"] for body in sent}) == len(sent) > 17
        alone[sent[0].get("top_k", -1) > 0, sent[0].get("top_p", 1) < 1] = wave
    assert len(alone) == 4


@pytest.mark.parametrize("limit", [16, 100, 2048, 262144])
def test_all_traffic_fits_the_context(limit):
    for body in bodies([*sweep.sweep_sizes(limit, 8192), *sweep.random_sizes(1, limit, 8192)]):
        prompts = body["prompt"] if isinstance(body["prompt"][0], list) else [body["prompt"]]
        assert max(map(len, prompts)) + body["max_tokens"] <= limit


def test_waves_with_a_grammar_sample_in_the_warm_up_and_are_greedy_in_a_proof():
    def temperatures(batches):
        return {body["temperature"] for body in bodies(batches) if "response_format" in body}

    assert temperatures(sweep.sweep_sizes(4096, 8192)) == {1}
    assert temperatures(sweep.random_sizes(1, 4096, 8192)) == {0}


def test_random_traffic_is_seeded_and_new():
    first, again, second = (bodies(sweep.random_sizes(n, 4096, 8192)) for n in (1, 1, 2))
    long = [json.dumps(body) for body in (*first, *second) if len(body["prompt"]) > 3]
    assert first == again and len(set(long)) == len(long)
    assert not set(long) & set(map(json.dumps, bodies(sweep.sweep_sizes(4096, 8192))))


@pytest.mark.parametrize(("given", "most"), [([], 8192), (["32768"], 32768), (["16K"], 16384)])
def test_the_sweep_goes_as_far_as_a_step_does(given, most):
    lengths = {
        len(body["prompt"])
        for body in bodies(sweep.sweep_sizes(99999, sweep.parse_step_tokens(given)))
    }
    assert most in lengths and most < max(lengths) < most + 100


@pytest.mark.parametrize("token_pixels", [28, 32])
def test_pictures_reach_each_class_of_the_number_of_patches(token_pixels):
    """Qwen's towers round each side to whole tokens, of four patches each."""
    sides = [int(batch.name.split()[-1]) for batch in sweep.sweep_pictures()]
    tokens = {round(side / token_pixels) ** 2 for side in sides}
    assert {triton_class(n) for n in tokens} == {triton_class(4 * n) for n in tokens} == {0, 1}


def test_several_prompts_fill_a_step_that_is_longer_than_the_context():
    steps = [b for b in sweep.sweep_sizes(4096, 8192) if b.name.startswith("a step of")]
    prompts = [body["prompt"] for body in bodies(steps)]
    queued = {sum(map(len, prompt[1:])) for prompt in prompts if isinstance(prompt[0], list)}
    assert queued >= {count for count in sweep.choose_token_counts(8192) if count > 4096}
