"""Configured models as readers of reports."""

from collections.abc import Iterable

from cxreval.domain.progress import Progress, no_progress
from cxreval.lexicon import Lexicon
from cxreval.runner.reader import LlmReader, ReadResult
from cxreval.workspace.home import Home
from cxreval.workspace.models import Models


class Readers:
    def __init__(self, home: Home) -> None:
        self._home = home

    def load(self, model: str, lexicon: Lexicon) -> LlmReader:
        """Nothing is sent until it reads."""
        home = self._home
        return LlmReader(Models(home).live(model), lexicon, home.database, home.key)

    def read(
        self, model: str, texts: Iterable[str], lexicon: Lexicon, progress: Progress = no_progress
    ) -> ReadResult:
        """Texts that this model has read before cost nothing."""
        return self.load(model, lexicon).read(texts, progress)
