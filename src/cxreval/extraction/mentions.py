"""Which findings a phrase names: outright, or as a structure in a state."""

from msgspec import Struct

from cxreval.domain.facts import Assertion, Category, Severity
from cxreval.extraction.phrases import LISTED, PLACE, Phrase
from cxreval.extraction.traits import Traits, note_change
from cxreval.lexicon import Lexicon
from cxreval.lexicon import roles as r
from cxreval.lexicon.entries import CHEST, Anatomy, Concept, State, System, related

_NEARBY = 4
"""How many phrases away a state looks for its structure."""
_HEADS = r.ANATOMY | r.STATE | r.FINDING | r.NORMAL
_SIMPLE = r.ANATOMY | PLACE | r.FILLER | r.OTHERWISE | r.TECHNIQUE | r.CHANGE


class Mention(Struct, gc=False):
    concept: Concept
    assertion: Assertion
    phrase: Phrase
    traits: Traits
    plural: bool = False
    sentence: int = 0
    in_conclusion: bool = False


Named = tuple[Concept, Phrase]
"""A finding, with the phrase that says where it is."""


def compose(
    phrases: list[Phrase], index: int, traits: Traits, last: Mention | None, lexicon: Lexicon
) -> list[Named]:
    """The findings that a phrase's states amount to. Other states go into its traits."""
    phrase = phrases[index]
    named: list[Named] = []
    for position, (term, _, _) in enumerate(phrase.tokens):
        if term.role != r.STATE:
            continue
        state: State = term.value
        found = _in_phrase(phrases, index, position, lexicon)
        if not found and phrase.mask & r.FINDING:
            found = _beside_its_name(phrase, position, lexicon)
        if not found and not phrase.mask & r.FINDING and not named:
            found = _in_neighbours(phrases, index, state, lexicon) or _unaided(
                phrase, state, traits, last, lexicon
            )
        if not found:
            _as_trait(state, phrase, traits)
        elif position and phrase.tokens[position - 1][0].role == r.EMPHASIS:
            traits.severity = None if phrase.assertion is Assertion.ABSENT else Severity.SEVERE
        elif state.severity and not state.like:
            traits.severity = traits.severity or state.severity
        named += found
    return named


def listed_before(phrases: list[Phrase], index: int, lexicon: Lexicon) -> list[Named]:
    """In 心包及胸腔积液, the second finding's name holds the state for the first."""
    head: Concept = phrases[index].head.value
    if head.generic or not head.formed or not phrases[index].joint & LISTED:
        return []
    state = next(iter(head.formed.values()))[0]
    return _formed_in(subjects(phrases, index), state, lexicon)


def subjects(phrases: list[Phrase], index: int) -> list[Phrase]:
    """The phrases just before this one that only name a structure: "heart, hila and ..."."""
    listed: list[Phrase] = []
    while index and phrases[index].joint & (LISTED | r.COMMA | r.COLON) and len(listed) < 12:
        index -= 1
        mask = phrases[index].mask
        if not mask & r.ANATOMY or phrases[index].understood:
            break
        # In 可见心包及胸腔积液, the word that opens the list is no statement of its own.
        opens = phrases[index].tokens[0][0].role & (r.VERB | r.DENY)
        if mask & ~(_SIMPLE | (opens if phrases[index + 1].joint & LISTED else 0)):
            break
        listed.append(phrases[index])
        if opens:
            break
    return listed


def parts_of(phrase: Phrase) -> list[Anatomy]:
    return [term.value for term, _, _ in phrase.tokens if term.role == r.ANATOMY]


def _in_phrase(phrases: list[Phrase], index: int, position: int, lexicon: Lexicon) -> list[Named]:
    phrase = phrases[index]
    if not phrase.mask & r.ANATOMY or _sizes_a_shadow(phrase, position):
        return []
    tokens, formed = phrase.tokens, lexicon.formed
    state = tokens[position][0].value.id
    if _is_otherwise_explained(phrase, state):
        return []
    fitting = [
        at
        for at, (term, _, _) in enumerate(tokens)
        if term.role == r.ANATOMY and (term.value.id, state) in formed
    ]
    # In "mediastinal lymph nodes", the last structure is the one that is meant.
    fitting = [
        at for at in fitting if at + 1 not in fitting or tokens[at + 1][1] - tokens[at][2] > 1
    ]
    # In 肺纹理自肺门向外增粗, the hilum is only a landmark.
    fitting = [at for at in fitting if not (at and tokens[at - 1][0].role == r.VIA)] or fitting
    if not fitting:
        return []
    at = min(fitting, key=lambda at: abs(at - position))
    concept = formed[tokens[at][0].value.id, state]
    if phrase.mask & r.FINDING and _describes_the_finding(phrase, at, position, concept):
        return []
    others = subjects(phrases, index) if at < position else _objects(phrases, index)
    return [(concept, phrase), *_formed_in(others, state, lexicon)]


def _is_otherwise_explained(phrase: Phrase, state: str) -> bool:
    """A catheter is fractured at the first rib; gas is in the stomach, under the diaphragm."""
    if state == "air":
        return any(part.id in ("stomach", "bowel") for part in parts_of(phrase))
    return state == "broken" and phrase.names(System.DEVICE)


def _beside_its_name(phrase: Phrase, position: int, lexicon: Lexicon) -> list[Named]:
    """In 主动脉迂曲钙化 and "calcified tortuous aorta", one finding's name holds the structure."""
    tokens = phrase.tokens
    term, start, end = tokens[position]
    head, state = phrase.head.value, term.value
    follows = any(
        t.role & (r.FINDING | r.STATE) and stop == start
        for t, _, stop in tokens[position - 1 : position]
    )
    precedes = any(
        t.role == r.FINDING and at == end + 1 for t, at, _ in tokens[position + 1 : position + 2]
    )
    if not (follows or (precedes and head.system is System.MEDIASTINUM)):
        return []
    if head.system is System.LUNG or state.change or state.severity:
        return []
    found = (lexicon.formed.get((part, state.id)) for part in head.formed)
    return [(concept, phrase) for concept in found if concept and concept is not head][:1]


def _sizes_a_shadow(phrase: Phrase, position: int) -> bool:
    """As in 沿肺纹理分布小斑片影, where it is not the markings that are small."""
    (state, _, end), *following = phrase.tokens[position : position + 2]
    return bool(state.value.severity) and any(
        term.role == r.DESCRIPTOR and start == end for term, start, _ in following
    )


def _describes_the_finding(phrase: Phrase, part: int, state: int, concept: Concept) -> bool:
    """As in "large hilar mass", where it is not the hilum that is large."""
    tokens = phrase.tokens
    head = next(at for at, (term, _, _) in enumerate(tokens) if term.role == r.FINDING)
    if min(part, state) < head < max(part, state):
        return True
    if head < part:
        return False
    if any(term.role == r.VERB for term, _, _ in tokens[part:state]):
        return True  # 纵隔见向左突出的肿块
    same_system = tokens[head][0].value.system is concept.system
    return state < part or (head == state + 1 and same_system and not tokens[state][0].value.alone)


def _objects(phrases: list[Phrase], index: int) -> list[Phrase]:
    """As in "prominence of the hila and the mediastinum"."""
    following = phrases[index + 1 : index + 3]
    if not following or not following[0].joint & LISTED or following[0].mask & ~_SIMPLE:
        return []
    # In "enlarged heart and aorta and hila are normal", the aorta starts another list.
    return [] if len(following) > 1 and following[1].joint & LISTED else following[:1]


def _formed_in(others: list[Phrase], state: str, lexicon: Lexicon) -> list[Named]:
    named = []
    for other in others:
        for part in reversed(parts_of(other)):
            if concept := lexicon.formed.get((part.id, state)):
                other.understood = True
                named.append((concept, other))
                break
    return named


def _in_neighbours(
    phrases: list[Phrase], index: int, state: State, lexicon: Lexicon
) -> list[Named]:
    """As in 肺纹理增多、增粗, and in "tortuous and calcified aorta"."""
    phrase = phrases[index]
    # In 胸膜呈波浪状、结节状增厚, the shapes are those of the state.
    shaped = (
        phrase.joint & (LISTED | r.WITH)
        and phrase.tokens[-1][0].role == r.STATE
        and not state.alone
    )
    if (
        phrase.mask & (r.ANATOMY if shaped else r.ANATOMY | r.DESCRIPTOR)
        and not phrase.joint & r.COLON
    ):
        return []
    return _in_later(phrases, index, state, lexicon) or _in_earlier(phrases, index, state, lexicon)


def _in_earlier(phrases: list[Phrase], index: int, state: State, lexicon: Lexicon) -> list[Named]:
    for at in range(index - 1, max(-1, index - 1 - _NEARBY), -1):
        before = phrases[at]
        if phrases[at + 1].joint & r.BUT:
            break
        # After 心影呈靴形, the heart is still the subject.
        if before.mask & (r.FINDING | r.THING) and not before.names(System.HEART):
            break
        if before.mask & r.ANATOMY:
            return _formed_in([before, *subjects(phrases, at)], state.id, lexicon)
    return []


def _in_later(phrases: list[Phrase], index: int, state: State, lexicon: Lexicon) -> list[Named]:
    if phrases[index].mask & r.VERB and phrases[index].joint:
        return []
    for after in phrases[index + 1 : index + 1 + _NEARBY]:
        if not after.joint & (LISTED | r.COMMA):
            break
        if after.mask & r.ANATOMY:
            # The structure closes the list of its states, and starts no statement of its own.
            opens = next(term.role for term, _, _ in after.tokens if term.role & _HEADS)
            closes = opens != r.ANATOMY or not after.mask & (
                r.STATE | r.FINDING | r.NORMAL | r.VERB
            )
            return _formed_in([after], state.id, lexicon) if closes and opens != r.NORMAL else []
    return []


def _unaided(
    phrase: Phrase, state: State, traits: Traits, last: Mention | None, lexicon: Lexicon
) -> list[Named]:
    """With no structure named, a state follows the finding before it, or stands for itself."""
    if last is not None and not traits.placed and not traits.parts:
        system = last.concept.system
        if concept := _of_the_same_structure(last.concept, state, lexicon):
            return [(concept, phrase)]
        inside = system in (System.LUNG, System.MEDIASTINUM) and (state.descriptor or state.change)
        if inside and not (state.alone and phrase.joint & LISTED):
            return []
        if not state.change and (concept := lexicon.formed.get((system.value, state.id))):
            return [(concept, phrase)] if system is System.PLEURA or state.alone else []
    if traits.regions and not traits.parts and not state.change and not phrase.mask & r.THING:
        concept = lexicon.formed.get((System.LUNG.value, state.id))
        if concept and concept.generic:
            return [(concept, phrase)]  # The bases are hazy.
    if not state.alone:
        return []
    concept = lexicon.concepts[state.alone]
    fitting = (
        related(part.system, concept.system) or part.system in concept.becomes
        for part in traits.parts
    )
    return [(concept, phrase)] if not traits.parts or any(fitting) else []


def _of_the_same_structure(last: Concept, state: State, lexicon: Lexicon) -> Concept | None:
    """As in "atherosclerosis with calcification", where the finding's name implies the aorta."""
    if len(last.formed) != 1 or last.system is System.LUNG or state.change or state.severity:
        return None
    return lexicon.formed.get((next(iter(last.formed)), state.id))


def _as_trait(state: State, phrase: Phrase, traits: Traits) -> None:
    if state.descriptor:
        traits.descriptors += (state.descriptor,)
    if state.severity:
        traits.severity = traits.severity or state.severity
    elsewhere = any(part.system not in CHEST for part in traits.parts)
    # "The interstitial markings are increased" compares with the normal, not with an earlier film.
    restates = state.id == "increased" and phrase.names(Category.INTERSTITIAL)
    if restates and not phrase.mask & (r.EARLIER | r.TECHNIQUE):
        return
    if state.change and (phrase.mask & r.FINDING or not elsewhere):
        note_change(traits, phrase, state.change)
