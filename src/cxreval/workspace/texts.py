"""Reading and scoring loose texts, by the rubric, lexicons and reader that `cxreval.toml` names."""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, partial
from itertools import batched, tee
from pathlib import Path

from msgspec import Struct, json

from cxreval.domain.errors import InputError
from cxreval.domain.facts import Reading
from cxreval.domain.references import PatientContext, Reference
from cxreval.domain.scores import Score
from cxreval.files.parallel import parallel_map
from cxreval.lexicon import Lexicon, load_lexicon
from cxreval.scoring import Reader, Rubric, Scorer, load_rubric
from cxreval.workspace.home import Home

RubricChoice = str | Path | Scorer | None
"""A built-in rubric's name, a TOML file, a ready scorer, or None for the configured rubric."""

RULES = "rules"
"""As a reader's name: the built-in rules, whatever the configuration says."""
_BATCH = 256


class Pair(Struct, frozen=True):
    reference: Reference
    candidate: str
    context: PatientContext = PatientContext()


def configured_scorer(home: Home, rubric: RubricChoice) -> Scorer:
    if isinstance(rubric, Scorer):
        return rubric
    config = home.config
    settings = config.scoring
    name = str(rubric or settings.rubric)
    # A path on the command line is relative to the caller, and one in the file to the file.
    in_workspace = config.resolve(name)
    if in_workspace.is_file() and (rubric is None or not Path(name).is_file()):
        name = str(in_workspace)
    lexicon = load_lexicon(*map(config.resolve, settings.lexicons))
    return _shared_scorer(json.encode(load_rubric(name)), lexicon)


@lru_cache(maxsize=8)
def _shared_scorer(rubric: bytes, lexicon: Lexicon) -> Scorer:
    """A new scorer takes milliseconds to warm up, which a server would pay on every request."""
    return Scorer(json.decode(rubric, type=Rubric), lexicon)


class Texts:
    """Results stream in the order of their inputs. One that failed is an error in its place."""

    def __init__(self, home: Home) -> None:
        self._home = home

    def scorer(self, rubric: RubricChoice = None) -> Scorer:
        return configured_scorer(self._home, rubric)

    def extract(
        self, texts: Iterable[str], *, reader: str | None = None
    ) -> Iterator[Reading | InputError]:
        scorer = self.scorer()
        return self._each(partial(_read, scorer), texts, lambda text: [text], scorer, reader)

    def score(
        self, pairs: Iterable[Pair], *, rubric: RubricChoice = None, reader: str | None = None
    ) -> Iterator[Score | InputError]:
        scorer = self.scorer(rubric)

        def texts(pair: Pair) -> list[str]:
            return [*scorer.texts(pair.reference), pair.candidate]

        return self._each(partial(_score, scorer), pairs, texts, scorer, reader)

    def unread(self, texts: Iterable[str]) -> Iterator[tuple[str, Reading]]:
        """Each text with what the rules make of it. Texts that are refused are left out."""
        own, given = tee(texts)
        for text, reading in zip(own, self.extract(given, reader=RULES), strict=True):
            if isinstance(reading, Reading):
                yield text, reading

    def _each[Item, Result](
        self,
        work: Callable[..., Result | InputError],
        items: Iterable[Item],
        texts: Callable[[Item], list[str]],
        scorer: Scorer,
        reader: str | None,
    ) -> Iterator[Result | InputError]:
        name = reader or self._home.config.scoring.reader or RULES
        if name == RULES:
            yield from parallel_map(work, items)
            return
        from cxreval.workspace.readers import Readers

        model = Readers(self._home).load(name, scorer.lexicon)
        for batch in batched(items, _BATCH, strict=False):
            result = model.read(text for item in batch for text in texts(item))
            for item in batch:
                try:
                    result.require(texts(item))
                except InputError as error:
                    yield error
                else:
                    yield work(item, result.readings)


def _read(scorer: Scorer, text: str, reader: Reader | None = None) -> Reading | InputError:
    try:
        return (reader or scorer.extractor).read(text)
    except InputError as error:
        return error


def _score(scorer: Scorer, pair: Pair, reader: Reader | None = None) -> Score | InputError:
    try:
        return scorer.score(pair.reference, pair.candidate, pair.context, reader)
    except InputError as error:
        return error
