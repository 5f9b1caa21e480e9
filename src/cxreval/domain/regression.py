"""A regression set is a test set of its own, tied by its name to the one that it guards."""

KIND = "regression"
"""Its origin. A test set that was imported under such a name guards nothing."""

_SUFFIX = f"-{KIND}"


def guarded_name(name: str) -> str:
    """From either name."""
    return name.removesuffix(_SUFFIX)


def regression_name(name: str) -> str:
    """From either name."""
    return guarded_name(name) + _SUFFIX
