"""Finding many terms at once, in Chinese and English."""

from collections.abc import Mapping

from ahocorasick_rs import AhoCorasick, Implementation, MatchKind


def _mark_words(text: str) -> str:
    """Put the first and last letter of each Latin word in upper case, and hyphens as spaces.

    Terms and text are marked alike, so a term can match only whole words, and the automaton's
    own longest match is the right one. Upper case clears one bit, so `&` joins the two passes.
    """
    data = text.replace("-", " ").encode()
    firsts, lasts = data.title(), data[::-1].title()
    marked = int.from_bytes(firsts, "big") & int.from_bytes(lasts, "little")
    return marked.to_bytes(len(data), "big").decode()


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
