"""The models that `cxreval.toml` names."""

from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

from msgspec import Struct, structs

from cxreval.domain.cases import replacement_id
from cxreval.domain.errors import CxrevalError, UsageError
from cxreval.domain.references import PatientContext, Sex
from cxreval.domain.replies import Reply
from cxreval.files.tables import replacing
from cxreval.models.model import Model
from cxreval.models.prices import Price
from cxreval.models.prompts import Prompt, built_in_prompt
from cxreval.models.provider import Site, provider_type
from cxreval.models.question import Question
from cxreval.workspace.config import FILE_NAME
from cxreval.workspace.home import Home


class ModelSummary(Struct, frozen=True):
    name: str
    provider: str = ""
    endpoint: str | None = None
    external: bool = False
    simulated: bool = False
    concurrency: int | None = None
    price: Price | None = None
    version: str | None = None
    problem: str | None = None
    """Why the model's settings cannot be used."""


class Trial(Struct, frozen=True):
    """One call with a synthetic film."""

    model: str
    reply: Reply
    cost: float | None
    currency: str | None


class Models:
    def __init__(self, home: Home) -> None:
        self._home = home

    def load(self, name: str, **overrides: object) -> Model:
        """Reads and checks the settings. Nothing goes on the network."""
        config = self._home.config
        table = config.model(name, dict[str, Any])
        try:
            if "api_key" in table:
                raise UsageError(
                    "a key never goes in this file. Put it in an environment variable, "
                    "and give that variable's name as api_key_env."
                )
            kind = provider_type(table.get("provider"))
        except UsageError as error:
            raise UsageError(f"{config.path}, [models.{name}]: {error}") from None
        settings = config.model(name, kind.settings_type)
        settings = structs.replace(
            settings, provider=settings.provider.strip().lower(), **overrides
        )
        site = Site(config.resolve, lambda case_id: replacement_id(self._home.key, case_id))
        return Model(name, kind(settings, site), self._put_on_record)

    def _put_on_record(self, model: Model, calls: int) -> None:
        if model.settings.external and calls:
            self._home.audit(
                "model.ask",
                model=model.name,
                model_version=model.version,
                external=True,
                items=calls,
            )

    def ask(self, name: str, texts: Sequence[str], system: str = "") -> list[Reply]:
        """Text-only calls, as to a judge or a prompt writer. Replies are in order, and not kept."""
        return self.live(name).ask_all([Question(text, system) for text in texts])

    def live(self, name: str, **overrides: object) -> Model:
        """A model that can be asked something new."""
        model = self.load(name, **overrides)
        if not model.needs_pictures:
            raise UsageError(
                f"Model {name!r} only replays recorded answers. Name one that can be called."
            )
        return model

    def test(self, name: str, prompt: Prompt | None = None) -> Trial:
        """One attempt with a drawn film, so that no patient's data is involved."""
        from cxreval.imaging.phantom import draw_chest

        model = self.live(name, max_retries=0)
        model.check()
        price = model.price
        question = (prompt or built_in_prompt("en")).question(
            PatientContext(50, Sex.FEMALE), "PA", (draw_chest().png(),)
        )
        (reply,) = model.ask_all([question])
        if price is None:
            return Trial(name, reply, None, None)
        return Trial(name, reply, price.cost(reply.usage), price.currency)

    def write_starter(self) -> Path:
        """Write a commented `cxreval.toml`. One that exists is never touched."""
        path = self._home.root / FILE_NAME
        if path.exists():
            raise UsageError(f"{path} exists already. Edit it, or move it away first.")
        with replacing(path) as file:
            file.write((files("cxreval.workspace") / "starter.toml").read_bytes())
        return path

    def list(self) -> Sequence[ModelSummary]:
        """Every model, including those whose settings are wrong."""
        return [self._summary(name) for name in self._home.config.model_names]

    def _summary(self, name: str) -> ModelSummary:
        try:
            model = self.load(name)
            return ModelSummary(
                name,
                model.settings.provider,
                model.endpoint,
                model.settings.external,
                model.settings.simulated,
                model.settings.concurrency,
                model.price,
                model.version,
            )
        except CxrevalError as error:
            return ModelSummary(name, problem=str(error))
