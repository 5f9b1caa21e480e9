"""Settings, versions and prices. Nothing here is called."""

import re
from pathlib import Path

import pytest

from cxreval.domain.errors import UsageError
from cxreval.domain.replies import Usage
from cxreval.models.prices import Price

SECRET = "sk-abc123DEF456ghi789"
LOCAL = '[models.m]\nprovider = "openai"\nmodel = "gpt-4o"\nbase_url = "http://127.0.0.1:8000/v1"\n'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[models.m]\nmodel = "x"', "`provider` is missing"),
        (LOCAL.replace("openai", "vllm"), 'take provider = "openai"'),
        (LOCAL + "concurency = 3", "concurrency"),
        (LOCAL + "concurrency = 0", "concurrency"),
        (LOCAL + "price = { input = 1 }", "both `input` and `output`"),
        (LOCAL + f'api_key = "{SECRET}"', "api_key_env"),
        (LOCAL + f'api_key_env = "{SECRET}"', "never the key"),
        (LOCAL + 'api_key_env = "UNSET_TEST_KEY"', "UNSET_TEST_KEY is not set"),
        (LOCAL.replace("http://", ""), "must look like"),
        (LOCAL.replace("http://", f"http://me:{SECRET}@"), "no password"),
        (LOCAL.replace("/v1", f"/v1?key={SECRET}"), "no password"),
        (LOCAL.replace("openai", "rest") + 'fields = { a = "{{ reference }}" }', "not available"),
        ('[models.m]\nprovider = "recorded"\npath = "gone.csv"', "no such file"),
        ('[models.m]\nprovider = "python"\nfunction = "gone.py:f"', "not found"),
    ],
)
def test_a_wrong_setting_is_named_and_a_key_is_never_repeated(text, message, configure):
    with pytest.raises(UsageError, match=message) as raised:
        configure(text).check()
    assert SECRET not in str(raised.value)


def test_only_what_decides_the_answers_changes_the_version(configure):
    version = configure(LOCAL).version
    operational = 'concurrency = 3\napi_key_env = "K"\ntimeout = 9\nprice = { call = 1 }'
    assert configure(LOCAL.replace("/v1", "/v1/") + operational).version == version
    for other in (
        LOCAL + "temperature = 0",
        LOCAL.replace("8000", "8001"),
        LOCAL.replace("4o", "5"),
    ):
        assert configure(other).version != version


def test_cost_counts_cached_tokens_at_their_own_rate():
    price = Price(input=2, cached_input=0.5, output=10, call=0.01, currency="CNY")
    assert price.cost(Usage(1_000_000, 100_000, 400_000, 50_000)) == pytest.approx(2.41)
    assert Price(input=2, output=0).cost(Usage(1_000_000, 0, 400_000)) == 2


def test_an_unknown_cost_is_never_zero(configure):
    assert Price(input=1, output=1).cost(None) is None
    assert Price(call=0.2).cost(None) == 0.2
    assert configure(LOCAL).price is None
    assert configure(LOCAL + "external = true").price is None
    assert (
        configure('[models.m]\nprovider = "openai"\nmodel = "ours"\nexternal = true').price is None
    )


@pytest.mark.parametrize(
    ("provider", "name", "vendor"),
    [
        ("openai", "gpt-4o", "openai"),
        ("anthropic", "claude-sonnet-4-5", "anthropic"),
        ("gemini", "gemini-2.5-pro", "google"),
    ],
)
def test_list_prices_agree_with_their_source(provider, name, vendor, configure):
    import genai_prices

    tokens = genai_prices.Usage(input_tokens=1000, cache_read_tokens=200, output_tokens=100)
    expected = float(genai_prices.calc_price(tokens, name, provider_id=vendor).total_price)
    direct = configure(f'[models.m]\nprovider = "{provider}"\nmodel = "{name}"\nexternal = true')
    relayed = configure(LOCAL.replace("gpt-4o", name) + f'price = "{vendor}"')
    assert direct.price.cost(Usage(1000, 100, 200)) == pytest.approx(expected)
    assert relayed.price == direct.price


def test_every_documented_model_loads(workspace):
    page = (Path(__file__).parents[2] / "docs" / "models.md").read_text(encoding="utf-8")
    tables = re.findall(r"```toml\n(\[models\..*?)```", page, re.DOTALL)
    (workspace.root / "cxreval.toml").write_text("\n".join(tables), encoding="utf-8")
    loaded = [workspace.models.load(name) for name in workspace.home.config.model_names]
    assert len(loaded) == len(tables) > 0
