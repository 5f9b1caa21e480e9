"""A configured model as the reader of reports, in place of the rules. The rubric stays as it is."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from cxreval.domain.errors import InputError
from cxreval.domain.facts import Reading
from cxreval.domain.keys import WorkspaceKey
from cxreval.domain.progress import Progress, no_progress
from cxreval.domain.replies import Outcome, Reply
from cxreval.domain.versions import content_hash
from cxreval.lexicon import Lexicon
from cxreval.models.model import Model
from cxreval.models.question import Question
from cxreval.runner.reader_form import UnusableFormError, instructions, parse_form
from cxreval.scoring import Readings
from cxreval.store import readings as cache
from cxreval.store.database import Database

_STAGE = "Reading"


@dataclass(frozen=True, slots=True)
class ReadResult:
    readings: Readings
    failures: Mapping[str, str]
    """Why, by text. Such a text has no reading, and the rules never stand in."""

    def require(self, texts: Iterable[str]) -> None:
        """Raise unless all of these texts were read."""
        for text in texts:
            if text in self.failures:
                raise InputError(
                    f"The reader {self.readings.name} failed: {self.failures[text]}. "
                    "Run again, or choose another reader."
                )


class LlmReader:
    def __init__(
        self, model: Model, lexicon: Lexicon, database: Database, key: WorkspaceKey
    ) -> None:
        self._model = model
        self._lexicon = lexicon
        self._database = database
        self._key = key
        self._instructions = instructions(lexicon)
        self.version = content_hash((model.version, lexicon.version, self._instructions))
        self.name = f"{model.name}@{self.version[:8]}"

    def read(self, texts: Iterable[str], progress: Progress = no_progress) -> ReadResult:
        distinct = dict.fromkeys(texts)
        keys = {text: self._cache_key(text) for text in distinct if text.strip()}
        known = self._cached(keys)
        failures: dict[str, str] = {}
        if unread := [text for text in keys if text not in known]:
            failures = self._ask(unread, progress)
            # From the cache, so that two processes that read one text agree on it.
            known = self._cached(keys)
        blank = {text: Reading() for text in distinct if text not in keys}
        failures = {text: why for text, why in failures.items() if text not in known}
        return ReadResult(Readings(self.name, known | blank), failures)

    def _cache_key(self, text: str) -> str:
        return cache.text_key(self._key, text) + self.version

    def _cached(self, keys: Mapping[str, str]) -> dict[str, Reading]:
        with self._database.read() as connection:
            found = cache.load(connection, list(keys.values()))
        return {text: found[key] for text, key in keys.items() if key in found}

    def _ask(self, texts: list[str], progress: Progress) -> dict[str, str]:
        """Store what can be read, and give the failures. A bad form gets one more try."""
        failures: dict[str, str] = {}
        faults = self._round(dict.fromkeys(texts, ""), failures, progress)
        if faults:
            notes = {text: f"\nYour last answer failed: {why}." for text, why in faults.items()}
            failures |= self._round(notes, failures, no_progress)
        return failures

    def _round(
        self, notes: Mapping[str, str], failures: dict[str, str], progress: Progress
    ) -> dict[str, str]:
        """Adds failed calls to `failures`, and gives the faults of the forms that came back."""
        texts = list(notes)
        questions = [
            Question(self._shown(text), self._instructions + notes[text]) for text in texts
        ]
        faults: dict[str, str] = {}
        done = 0

        def receive(index: int, reply: Reply) -> None:
            nonlocal done
            text = texts[index]
            if reply.outcome is not Outcome.OK:
                failures[text] = f"{reply.outcome} ({reply.detail})"
            else:
                try:
                    self._store(text, parse_form(reply.text, questions[index].text, self._lexicon))
                except UnusableFormError as error:
                    faults[text] = str(error)
            done += 1
            progress(_STAGE, done, len(texts))

        self._model.ask_all(questions, receive)
        return faults

    def _shown(self, text: str) -> str:
        """An answer may name a patient. Masking keeps the length, so spans hold for both texts."""
        if not self._model.settings.external:
            return text
        from cxreval.compliance import redact

        return redact(text)

    def _store(self, text: str, reading: Reading) -> None:
        with self._database.write() as connection:
            cache.save(connection, self._cache_key(text), reading)
