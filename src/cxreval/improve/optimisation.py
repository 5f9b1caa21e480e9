"""The result of a prompt search."""

from msgspec import Struct

from cxreval.improve.changes import Change


class Candidate(Struct, frozen=True):
    prompt: str
    cases: int
    """The development cases that it was tried on. One that lost on a batch went no further."""
    total: float


class Optimisation(Struct, frozen=True, kw_only=True):
    model: str
    simulated: bool
    dataset: str
    start: str
    """The name and version of the starting prompt."""
    writer: str | None
    budget: int
    calls: int
    development_cases: int
    held_out_cases: int
    quoted_cases: int
    """Not held out after all, because the starting prompt quotes their patient's report."""
    candidates: tuple[Candidate, ...]
    """The first is the starting prompt."""
    unusable_rewrites: int
    prompt: str
    """The one that was best on the development cases."""
    gain: Change | None
    """In total, on the held-out cases. None where no prompt beat the start: they stay unasked."""
    significant: bool
    runs: tuple[str, ...]
    """The held-out runs of the starting and the chosen prompt."""
    earlier_looks: int
    """How many other searches have tested a prompt on this test set's held-out cases."""
