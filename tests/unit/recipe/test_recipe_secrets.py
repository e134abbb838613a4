"""A recipe that would store a secret in its image is refused, and the secret is never shown."""

import json

import pytest

from builder.context.plan import Plan
from builder.errors import InputError
from builder.recipe.schema import Recipe

SECRET = "s3cr3tX"


def plan_of(project, text):
    project.recipe(text, base="image: some/base")
    return Plan(project.target(), None, "some/base")


@pytest.mark.parametrize(
    "text",
    [
        *(
            f"env: {{{name}: {SECRET}}}"
            for name in ("HF_TOKEN", "TOKEN", "GITHUB_PAT", "DB_PASS", "PGPASSWORD", "vllm_api_key")
        ),
        f"env: {{HTTPS_PROXY: 'http://me:{SECRET}@proxy.example:3128'}}",
        f"env: {{REDIS: 'redis://:{SECRET}/+@cache:6379/0'}}",
        f"env: {{SOURCE: 'https://{SECRET}0123456789@git.example/a.git'}}",
        f"env: {{MODEL: 'https://blob.example/m?sv=1&sig={SECRET}'}}",
        f"env: {{HEADERS: 'Authorization=Bearer {SECRET}0123'}}",
        f"env: {{HUB: glpat-{SECRET}01234567890}}",
        f"env: {{EXTRA_ARGS: '--api-key {SECRET}'}}",
        f'env: {{TLS: "-----BEGIN PRIVATE KEY-----\\n{SECRET}"}}',
        f"command: [/model, --api-key, {SECRET}]",
        f"command: [/model, --api-k={SECRET}]",
        f"entrypoint: [vllm, serve, --api_key, {SECRET}]",
        f"entrypoint: [vllm, serve, --api-key]\ncommand: [{SECRET}]",
        f"entrypoint: [sh, -c, 'cd /app && exec vllm serve /model --api-k {SECRET}']",
        f"entrypoint: [sh, -c, 'hf auth login --token {SECRET} && vllm serve /model']",
        f"entrypoint: [bash, -lc]\ncommand: ['HF_TOKEN=\"{SECRET}\" vllm serve /model']",
        f"entrypoint: [env, VLLM_API_KEY={SECRET}, /start.sh]",
        f"entrypoint: [/start.sh, --admin-api-key, {SECRET}]",
    ],
)
def test_a_secret_is_refused_and_not_shown(project, text):
    with pytest.raises(InputError) as refusal:
        plan_of(project, text)
    error = refusal.value
    assert error.where.endswith(("app.yaml:3", "app.yaml:4"))
    assert SECRET not in f"{error.message} {error.remedy} {error}"
    assert "line break" in error.message or "builder run IMAGE --env" in error.remedy


def test_settings_that_only_look_like_secrets_pass(project):
    env = {
        "TOKENIZERS_PARALLELISM": "false",
        "MAX_NUM_BATCHED_TOKENS": "8192",
        "MAX_NEW_TOKEN": "512",
        "EOS_TOKEN": "</s>",
        "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1",
        "HF_TOKEN_PATH": "/run/secrets/hf",
        "HF_TOKEN": "",
        "TLS_KEY": "/run/secrets/tls.key",
        "ENABLE_FUSION_PASS": "true",
        "GPG_KEY": "A035C8C19219BA821ECEA86B64E628F8D684696D",
        "PROXY_BYPASS": "localhost",
        "MODEL_URL": "https://hub.example:8443/Qwen/Qwen2.5-7B-Instruct@main?download=true",
        "REPOSITORY": "ssh://git@git.example/team/a.git",
    }
    script = 'VLLM_API_KEY=$(cat /key) exec vllm serve /model --api-key "$KEY" --hf-token --port 1'
    command = ["sh", "-c", f"{script} --tokenizer a/b --eos-token end --ssl-keyfile key.pem"]
    plan = plan_of(project, f"env: {json.dumps(env)}\ncommand: {json.dumps(command)}")
    assert plan.receipt["recipe"]["env"] == env


def test_a_secret_from_the_command_line_is_refused(project):
    target = plan_of(project, "").target.overridden("--flag", {"env": {"HF_TOKEN": SECRET}})
    with pytest.raises(InputError) as refusal:
        Plan(target, None, "some/base")
    assert (refusal.value.fault, refusal.value.where) == ("secret-in-recipe", "--flag")


def test_render_writes_nothing_for_such_a_recipe(project):
    project.recipe(f"env: {{HF_TOKEN: {SECRET}}}", base="image: some/base")
    ran = project.builder("render", "--target", "app", "--out", "out")
    assert ran.status == 2 and SECRET not in ran.stdout + ran.stderr
    assert not (project.root / "out/Dockerfile").exists()


def test_the_recipe_in_an_existing_image_still_opens(project):
    stored = plan_of(project, "").receipt["recipe"]
    stored |= {"env": {"HF_TOKEN": SECRET}, "command": ["--api-key", SECRET]}
    assert Recipe.model_validate(stored).env == {"HF_TOKEN": SECRET}
