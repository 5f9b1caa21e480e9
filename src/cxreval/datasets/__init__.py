"""From hospital exports and public collections to frozen, de-identified test sets."""
