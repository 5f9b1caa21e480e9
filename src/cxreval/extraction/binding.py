"""One sentence's findings, each with the traits that belong to it."""

from copy import copy
from operator import attrgetter

from msgspec.structs import replace

from cxreval.domain.facts import Category, Change, Side
from cxreval.extraction import devices, sharing
from cxreval.extraction.implications import implied
from cxreval.extraction.mentions import (
    Mention,
    Named,
    compose,
    listed_before,
    parts_of,
    subjects,
)
from cxreval.extraction.phrases import LISTED, PLACE, QUALITY, STATEMENT, Phrase
from cxreval.extraction.scope import ABSENT, PRESENT, IsPlain
from cxreval.extraction.traits import NO_TRAITS, Traits, enlargement, ratio, read_traits
from cxreval.lexicon import Lexicon
from cxreval.lexicon import roles as r
from cxreval.lexicon.entries import Concept, System, related

_TRAITS = PLACE | QUALITY | r.ANATOMY
_TELLING = STATEMENT | _TRAITS | r.RATIO | r.EARLIER
_VERDICTS = r.NORMAL | r.FINDING | r.STATE
_ONLY_A_NAME = PLACE | QUALITY | _VERDICTS
_SHAPE = r.THING | r.DESCRIPTOR
"""对称的片状影 is a shadow, although 对称 alone is normal."""
_SAYING = STATEMENT | r.VERB | r.DENY | r.CHANGE | r.TECHNIQUE
_LIMITS = r.SIDE | r.OTHERWISE
_DEVICE = System.DEVICE
_START = attrgetter("start")
_MAX_PENDING = 16
_OPPOSITE: dict[Side | None, Side] = {Side.LEFT: Side.RIGHT, Side.RIGHT: Side.LEFT}


class Binder:
    """Reads a report's sentences in order. A sentence may complete the one before it."""

    def __init__(self, lexicon: Lexicon, is_plain: IsPlain) -> None:
        self.mentions: list[Mention] = []
        self.says_normal = False
        self.all_clear: Phrase | None = None
        self._lexicon = lexicon
        self._is_plain = is_plain
        self._latest: list[Mention] = []
        """What the last phrase with a finding named, in this sentence or the one before."""
        self._same_sentence = False
        self._pending: list[tuple[Phrase, Traits]] = []
        self._side: Side | None = None
        """Of the last finding that had one."""
        self._topic: Side | None = None
        """The side of an earlier clause of this sentence, whose finding could not be read."""
        self._chinese = self._has_device = self._is_caption = False

    def read(
        self, phrases: list[Phrase], roles: int, chinese: bool, number: int, concluding: bool
    ) -> None:
        """`roles` has every role in the sentence."""
        self._chinese, self._same_sentence = chinese, False
        # A sentence that is only a place, such as "Right shoulder.", heads the next one.
        if not self._is_caption:
            self._topic = None
        self._is_caption = not roles & _SAYING
        first = len(self.mentions)
        for index, phrase in enumerate(phrases):
            mask = phrase.mask
            if phrase.silent:
                continue
            if phrase.assertion is ABSENT and mask & _ONLY_A_NAME == r.FINDING:
                self._plain_denial(phrases, index)
            elif mask & _VERDICTS == r.NORMAL and not (self._chinese and mask & _SHAPE == _SHAPE):
                self._normal(phrases, index)
            elif mask & _TELLING:
                self._statement(phrases, index)
        if self._pending:
            self._attach_pending()
        if made := self.mentions[first:]:
            for mention in made:
                mention.sentence, mention.in_conclusion = number, concluding
            self._share(made, phrases, roles)
        if self._has_device and roles & r.DESCRIPTOR:
            devices.heed_advice(phrases, self.mentions)

    def _share(self, made: list[Mention], phrases: list[Phrase], roles: int) -> None:
        if not self._same_sentence:
            self._latest = []
        if roles & _LIMITS:
            sharing.limit_denials(made, phrases)
        if len(made) > 1 and (self._same_sentence or roles & r.COLON):
            sharing.share(made, self._chinese, self._lexicon)

    def _plain_denial(self, phrases: list[Phrase], index: int) -> None:
        phrase = phrases[index]
        if phrase.mask & r.ANATOMY or self._pending:
            self._statement(phrases, index)
            return
        phrase.understood = True
        self.mentions.append(Mention(phrase.head.value, ABSENT, phrase, NO_TRAITS))

    def _normal(self, phrases: list[Phrase], index: int) -> None:
        phrase = phrases[index]
        if phrase.assertion is ABSENT:
            return
        phrase.understood = True
        if not phrase.mask & r.ANATOMY and self._approves_device(phrase):
            return
        self.says_normal = True
        about = [phrase, *subjects(phrases, index)] if index else [phrase]
        if len(about) == 1 and not phrase.mask & r.ANATOMY:
            earlier = [p for p in phrases[max(0, index - 2) : index] if p.mask & r.ANATOMY][-1:]
            about += [p for p in earlier if phrase.mask & r.SIDE or not p.mask & r.STATE]
        labelled = phrase.joint & r.COLON and index and phrases[index - 1].mask == r.SIDE
        nearest = phrases[index - 1] if labelled else phrase
        nearest.understood = True
        sided = nearest
        for subject in reversed(about):
            subject.understood = True
            # In "the left lung and pleura", a side goes on to what follows.
            sided = subject if subject.mask & r.SIDE and not nearest.mask & r.SIDE else sided
            traits = read_traits(sided) if sided.mask & r.SIDE else NO_TRAITS
            for part in parts_of(subject):
                for key in part.normal:
                    concept = self._lexicon.concepts[key]
                    self.mentions.append(Mention(concept, ABSENT, phrase, traits))
        if self._pending:
            self._pending = [item for item in self._pending if not item[0].understood]
            self._attach_pending()

    def _approves_device(self, phrase: Phrase) -> bool:
        if not self._same_sentence or self._latest[-1].concept.system is not _DEVICE:
            return False
        self._latest[-1].traits.descriptors += (devices.WELL_PLACED,)
        return True

    def _statement(self, phrases: list[Phrase], index: int) -> None:
        phrase = phrases[index]
        mask = phrase.mask
        traits = read_traits(phrase)
        if traits.relation and not traits.side:
            traits.side = self._side if traits.relation == "same" else _OPPOSITE.get(self._side)
        named: list[Named] = []
        plural = False
        if mask & r.FINDING:
            head = phrase.head
            named, plural = [(head.value, phrase)], head.plural
            if mask & r.NORMAL and _is_called_normal(phrase):
                phrase.assertion, self.says_normal = ABSENT, True
            if head.value.system is _DEVICE:
                self._has_device = True
                devices.note_position(phrase, traits, head.value)
            elif self._chinese and self._pending:
                named += listed_before(phrases, index, self._lexicon)
        if mask & r.STATE:
            last = self._latest[-1] if self._same_sentence else None
            named += compose(phrases, index, traits, last, self._lexicon)
        if not named and (traits.descriptors or traits.change or self._chinese):
            named = [(concept, phrase) for concept in self._implied(phrase, traits)]
        if named:
            self._name(named, phrase, traits, plural)
        elif mask & r.RATIO or (index and phrases[index - 1].mask == r.RATIO):
            self._ratio(phrase)
        else:
            self._nameless(phrase, traits)

    def _implied(self, phrase: Phrase, traits: Traits) -> list[Concept]:
        last = self._latest[-1].concept if self._latest else None
        found = implied(phrase, traits, last, self._same_sentence, self._chinese, self._lexicon)
        if found and found[0].system is _DEVICE:
            self._has_device = True
            devices.note_position(phrase, traits, found[0])
        return found

    def _ratio(self, phrase: Phrase) -> None:
        phrase.understood = True
        if (value := ratio(phrase)) is None:
            return
        concept, grade = self._lexicon.concepts["cardiomegaly"], enlargement(value)
        said = [mention for mention in self.mentions[-4:] if mention.concept.system is System.HEART]
        # The words for the heart's size outrank the figure: infants' ratios run higher.
        for mention in said:
            if mention.concept is concept and mention.assertion is not ABSENT:
                mention.traits.severity = mention.traits.severity or grade
        if not any(m.concept.category is concept.category for m in said):
            assertion, traits = PRESENT if grade else ABSENT, Traits(severity=grade)
            self.mentions.append(Mention(concept, assertion, phrase, traits))

    def _nameless(self, phrase: Phrase, traits: Traits) -> None:
        mask = phrase.mask
        denied = phrase.assertion is ABSENT
        if mask & r.ALL_CLEAR or (denied and mask & r.THING):
            phrase.understood = self.says_normal = True
            whole = not mask & (r.OTHERWISE | PLACE | r.CHANGE) and not self._pending
            if whole and all(part.id == "lung_adjective" for part in traits.parts):
                self.all_clear = phrase
            for earlier, _ in self._pending:
                earlier.understood = True
            self._pending = []
        elif len(self._pending) < _MAX_PENDING:
            if mask & r.EARLIER and mask & r.DENY and not traits.change:
                traits.change = Change.NEW
            self._pending.append((phrase, traits))

    def _name(self, named: list[Named], phrase: Phrase, traits: Traits, plural: bool) -> None:
        phrase.understood = True
        leading = self._leading(phrase, named) if self._pending else []
        if (
            self._topic
            and not (traits.side or plural or any(more.side for _, more in leading))
            and named[0][0].laterality not in sharing.UNSIDED
        ):
            traits.side = self._topic
        made = []
        for concept, where in named:
            own = traits if len(named) == 1 else copy(traits)
            if where is not phrase:
                listed = phrase.mask & (r.ANATOMY | r.FINDING) and not where.mask & r.STATE
                own = _borrowed_place(own, read_traits(where), bool(listed))
            made.append(Mention(concept, phrase.assertion, phrase, own, plural))
        for earlier, more in reversed(leading):
            earlier.understood = True
            # "Both lungs:" may head a line about one of them.
            if not (phrase.joint & r.COLON and traits.side):
                made += _complete(made[0], more, before=True)
        self.mentions += made
        self._latest, self._same_sentence, self._topic = made, True, None
        if phrase.assertion is not ABSENT:
            self._side = made[0].traits.side or self._side

    def _leading(self, phrase: Phrase, named: list[Named]) -> list[tuple[Phrase, Traits]]:
        """The pending phrases that lead up to this one. The rest complete the finding before."""
        used = [where for _, where in named]
        pending = [item for item in self._pending if not any(item[0] is where for where in used)]
        cut, joint = len(pending), min(used, key=_START).joint
        while cut and self._leads(*pending[cut - 1], joint):
            cut -= 1
            joint = pending[cut][0].joint
        self._pending = pending[:cut]
        self._attach_pending()
        return pending[cut:]

    def _leads(self, phrase: Phrase, traits: Traits, next_joint: int) -> bool:
        if (phrase.assertion is ABSENT and not next_joint & LISTED) or next_joint & r.BUT:
            return False
        if not self._same_sentence:
            return self._is_plain(phrase) or bool(next_joint & (LISTED | r.WITH | r.COLON))
        if next_joint == r.WITH and traits.placed and phrase.joint & (r.COMMA | r.STOP):
            return True
        if phrase.joint & LISTED and traits.placed and sharing.place_trails(self._latest[0].phrase):
            return False
        if next_joint & r.COLON:
            return traits.placed or bool(traits.parts)
        if phrase.mask & (r.VERB | r.THING) or phrase.joint & (r.WITH | r.COLON):
            return False
        return bool(next_joint & LISTED and not next_joint & r.COMMA)

    def _attach_pending(self) -> None:
        pending, self._pending = self._pending, []
        for phrase, traits in pending:
            if self._latest and self._latest[-1].assertion is not ABSENT:
                self._attach(phrase, traits)
            if not phrase.understood and phrase.assertion is not ABSENT:
                self._topic = _side_of(traits) or self._topic
                self._side = self._topic or self._side
            as_it_should_be = traits.change is Change.STABLE or (
                traits.descriptors == (devices.WELL_PLACED,) and phrase.assertion is not ABSENT
            )
            if not phrase.understood and as_it_should_be:
                phrase.understood = self.says_normal = True

    def _attach(self, phrase: Phrase, traits: Traits) -> None:
        """A later clause about the finding before it: …结节，直径1.2cm，边界模糊."""
        last = self._latest[-1]
        if last.concept.system is _DEVICE:
            if not self._same_sentence and not devices.speaks_of_position(traits):
                return
            devices.note_position(phrase, traits, last.concept)
            traits = replace(traits, side=traits.side if not last.traits.side else None)
        elif not self._is_about(last, phrase, traits):
            return
        if phrase.assertion is ABSENT:
            stays = traits.change not in (None, Change.NEW)
            traits = Traits(change=Change.STABLE if stays else None)
        elif not (phrase.joint & r.COLON or self._is_sure(last, phrase)):
            traits = self._certain_part(last, phrase, traits)
            if traits == NO_TRAITS:
                return
        phrase.understood = True
        for mention in self._latest[:-1]:
            if mention.phrase is last.phrase and not traits.side:
                mention.traits.take_quality(traits)
        added = _complete(last, traits, before=False)
        self.mentions += added
        self._latest = added or self._latest

    def _certain_part(self, last: Mention, phrase: Phrase, traits: Traits) -> Traits:
        """What a clause with unknown words can safely be taken to say of the finding before it."""
        if not self._same_sentence:
            return Traits(size_mm=traits.size_mm)
        change = None if traits.change is Change.RESOLVED else traits.change
        side = None if last.traits.side or phrase.joint & r.BUT else traits.side
        return Traits(
            side=side, size_mm=traits.size_mm, change=change, descriptors=traits.descriptors
        )

    def _is_about(self, last: Mention, phrase: Phrase, traits: Traits) -> bool:
        if any(not related(part.system, last.concept.system) for part in traits.parts):
            return False
        several = any(term.role == r.THING and term.plural for term, _, _ in phrase.tokens)
        if phrase.mask & r.THING and (traits.placed or (several and not self._same_sentence)):
            return False
        if (
            traits.side
            and last.traits.side not in (None, traits.side)
            and not self._is_sure(last, phrase)
        ):
            return False
        return self._same_sentence or not (traits.parts and traits.change)

    def _is_sure(self, last: Mention, phrase: Phrase) -> bool:
        """Whether a clause has no unknown word, or goes on from "at the right and"."""
        goes_on = phrase.joint == r.AND and last.phrase.tokens[-1][0].role == r.SIDE
        return (goes_on and phrase.tokens[0][0].role == r.SIDE) or self._is_plain(phrase)


def _is_called_normal(phrase: Phrase) -> bool:
    """ "Interstitial markings" name a finding, unless they "are normal"."""
    plain = (
        not phrase.mask & (r.STATE | r.DENY | r.SEVERITY) and phrase.tokens[-1][0].role == r.NORMAL
    )
    return plain and phrase.head.value.id == Category.INTERSTITIAL


def _side_of(traits: Traits) -> Side | None:
    return traits.side or (Side.BILATERAL if traits.plural and traits.placed else None)


def _borrowed_place(own: Traits, other: Traits, listed: bool) -> Traits:
    """The traits of a state whose structure is named in another phrase."""
    side = (other.side or own.side) if listed else (own.side or other.side)
    borrowed = replace(own, side=side, parts=())
    borrowed.take_place(other)
    return borrowed


def _complete(mention: Mention, more: Traits, *, before: bool) -> list[Mention]:
    """Add traits to a finding. Those of another side make a second finding, which is returned."""
    own = mention.traits
    if more.side and own.side and more.side is not own.side:
        if own.side is Side.BILATERAL and not before and not (more.severity or more.change):
            return []  # 以右侧为著
        twin = replace(more, lobar=more.lobar or own.lobar, parts=more.parts or own.parts)
        if before and not (more.levels or more.regions):
            twin.levels, twin.regions = own.levels, own.regions
        twin.descriptors = twin.descriptors or own.descriptors
        return [replace(mention, traits=twin)]
    own.take_place(more)
    own.take_quality(more)
    return []
