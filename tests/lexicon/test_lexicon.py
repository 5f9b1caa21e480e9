import random

import pytest

from cxreval import CxrevalError
from cxreval.domain.facts import Category
from cxreval.extraction import Extractor
from cxreval.lexicon import built_in_files, load_lexicon, roles
from cxreval.lexicon.compiled import meanings
from cxreval.lexicon.folding import fold
from cxreval.lexicon.layering import parse
from cxreval.scoring import Scorer, load_rubric
from cxreval.scoring.rubric import built_in_text

LEXICON = load_lexicon()
OWN = """
[concepts.effusion]
terms = "{胸/肋}间存水, wet pleura"

[concepts.zorb]
names = ["zorb", "佐布征"]
parent = "nodule"
priority = "high"
"""


def own(tmp_path, text, encoding="utf-8"):
    (tmp_path / "own.toml").write_text(text, encoding)
    return load_lexicon(tmp_path / "own.toml")


def test_it_is_broad_and_each_category_has_a_concept_of_its_name():
    assert len(LEXICON.concepts) >= 150
    for category in set(Category) - {Category.OTHER}:
        assert LEXICON.concepts[category].category is category


def test_each_concept_is_read_from_its_own_names():
    for concept in LEXICON.concepts.values():
        for name in concept.names:
            assert concept.id in {fact.concept for fact in Extractor(LEXICON).read(name).facts}


def test_no_built_in_term_has_two_meanings():
    seen, clashes = {}, set()
    for name, text in built_in_files().items():
        for term, forms in meanings(parse(text, name), LEXICON.words):
            if term.role != roles.SIDE:  # A place may hold its side: RUL.
                clashes.update(form for form in forms if seen.setdefault(form, term) != term)
    assert not clashes


def test_folding_keeps_the_length():
    text = "".join(map(chr, range(0x11000)))
    assert len(fold(text)) == len(text)
    assert fold("ＲＵＬ結節") == "rul结节"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gb18030"])
def test_a_users_file_adds_terms_and_concepts(tmp_path, encoding):
    lexicon = own(tmp_path, OWN, encoding)
    facts = Extractor(lexicon).read("左侧肋间存水。Two zorbs. Right effusion.").facts
    assert [(fact.concept, fact.category) for fact in facts] == [
        ("effusion", "effusion"),
        ("zorb", "nodule"),
        ("effusion", "effusion"),
    ]
    assert lexicon.version != LEXICON.version


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("[concepts.x]\nterms = 'y'", r"concepts\.x"),
        ("[concepts.x]\nnames = ['x', '叉']\nparent = 'x'", "its own child"),
        ("[concepts.nodule]\nnear = 'mas'", "'mas' is not defined"),
        ("[concepts.nodule]\npriority = 'urgent'", "urgent"),
        ("[concept.nodule]\nterms = 'y'", "concept"),
        ("[cues]\nmaybe = 'y'", "maybe"),
        ("[cues]\ndeny = '" + "{a/b/c}" * 9 + "'", "Split it"),
    ],
)
def test_a_bad_file_is_refused_by_name(tmp_path, text, named):
    with pytest.raises(CxrevalError, match=f"own.toml.*{named}"):
        own(tmp_path, text)


VALUES = ["0", "-1", "1e308", "nan", "inf", "true", "''", "'nodule'", "[]", "[[]]", "{}", "['']"]


def mutations(text, seed, count):
    """One setting of a real file, under its own table, with another value."""
    chance, table, settings = random.Random(seed), "", []
    for line in text.splitlines():
        if line.startswith("["):
            table = line
        elif " = " in line and line[0].isalpha():
            settings.append(f"{table}\n{line.partition(' = ')[0]} = ")
    return [chance.choice(settings) + chance.choice(VALUES) for _ in range(count)]


PAIR = (
    "Left effusion. A 9 mm nodule, likely cancer. ETT. Zorb on the left.",
    "Right effusion. Mass.",
)


def test_a_mutated_rubric_works_or_is_refused(tmp_path):
    refused = 0
    for text in mutations(built_in_text("clinical"), seed=4, count=400):
        (tmp_path / "own.toml").write_text(text, "utf-8")
        try:
            scorer = Scorer(load_rubric(tmp_path / "own.toml"), LEXICON)
        except CxrevalError:
            refused += 1
        else:
            assert 0 <= scorer.score(*PAIR).total <= 1, text
    assert 0 < refused < 400


def test_a_mutated_lexicon_works_or_is_refused(tmp_path):
    refused = 0
    for text in mutations("\n".join(built_in_files().values()), seed=5, count=60):
        try:
            scorer = Scorer(load_rubric(), own(tmp_path, text))
        except CxrevalError:
            refused += 1
        else:
            assert 0 <= scorer.score(*PAIR).total <= 1, text
    assert 0 < refused < 60
