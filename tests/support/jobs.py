"""Functions for worker processes, which cannot import a test module."""

import os

from cxreval.domain.errors import InputError


def with_pid(item):
    return item, os.getpid()


def refuse_seven(item):
    if item == 7:
        raise InputError("seven")
    return item


def die_on_seven(item):
    if item == 7:
        os._exit(1)
    return item
