"""Finding many terms at once, in Chinese and English."""

from collections.abc import Mapping

from ahocorasick_rs import AhoCorasick, Implementation, MatchKind


def _mark_words(text: str) -> str:
    """Put the first and last letter of each Latin word in upper case, and hyphens as spaces.

    Terms and text are marked alike, so a term can match only whole words, and the automaton's
    own longest match is the right one. Upper case clears one bit. A word of one letter, such as
    the L of "L effusion", loses a second one, or it would match the start of any longer word.
    """
    data = text.replace("-", " ").encode()
    plain = int.from_bytes(data)
    firsts = plain ^ int.from_bytes(data.title())
    lasts = plain ^ int.from_bytes(data[::-1].title(), "little")
    marked = plain ^ (firsts | lasts) ^ (firsts & lasts) << 1
    return marked.to_bytes(len(data)).decode()


class Automaton[T]:
    """Terms and the text that is searched must both be folded."""

    def __init__(self, meanings: Mapping[str, T]) -> None:
        self.meanings = meanings
        self._meanings = list(meanings.values())
        self._automaton = AhoCorasick(
            _mark_words("\0".join(meanings)).split("\0"),
            matchkind=MatchKind.LeftmostLongest,
            implementation=Implementation.ContiguousNFA,
        )

    def find(self, text: str) -> list[tuple[T, int, int]]:
        """Each meaning with its start and end, left to right, without overlaps."""
        meanings = self._meanings
        found = self._automaton.find_matches_as_indexes(_mark_words(text))
        return [(meanings[index], start, end) for index, start, end in found]
