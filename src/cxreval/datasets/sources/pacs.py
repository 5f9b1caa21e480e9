"""A PACS, through DICOMweb. Only the studies that a report names are asked for."""

import io
import logging
import os
import re
import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any, BinaryIO
from urllib.parse import urlsplit

import msgspec
from pydicom.dataset import Dataset

from cxreval.datasets.sources.base import SourceError, SourceFile
from cxreval.domain.errors import MissingExtraError, UsageError
from cxreval.imaging.refusals import ImageError, Refusal

SCHEMES = ("http://", "https://")

_ACCESSION, _STUDY, _SERIES, _INSTANCE = "00080050", "0020000D", "0020000E", "00080018"
_UID = re.compile(r"[0-9]+(\.[0-9]+)+")
_DESCRIPTIVE_VRS = {"AS", "CS", "DA", "DT", "IS", "LO", "LT", "PN", "SH", "SQ", "ST", "UI", "US"}
_LONGEST_ACCESSION = 16
_TIMEOUTS_S = (10, 120)
_CREDENTIALS = ("TOKEN", "USER", "PASSWORD")
# As stored. Asked to convert JPEG 2000, a PACS often fails.
_ANY_SYNTAX = (("application/dicom", "*"),)

_Attributes = dict[str, dict[str, Any]]


@dataclass(frozen=True, slots=True)
class Instance(SourceFile):
    url: str
    uids: tuple[str, str, str]

    def open(self) -> BinaryIO:
        dataset = None
        with _asking(self.url) as client:
            dataset = client.retrieve_instance(*self.uids, media_types=_ANY_SYNTAX)
        if dataset is None:
            raise ImageError(self.name, Refusal.MISSING, "The PACS lists it, but does not have it.")
        return _encoded(dataset)

    def stamp(self) -> str:
        """DICOM gives changed pixels a new UID."""
        return " ".join((self.url, *self.uids))


@dataclass(frozen=True, slots=True)
class Listed(SourceFile):
    """An instance's attributes as the PACS lists them, which reads like a file with no pixels."""

    instance: Instance
    attributes: _Attributes

    def open(self) -> BinaryIO:
        dataset = Dataset.from_json(_descriptive(self.attributes))
        # A PACS passes undeclared GBK on as Latin-1. Given back as bytes, it can be mended.
        latin = max(msgspec.json.encode(self.attributes).decode()) <= "\xff"
        dataset.SpecificCharacterSet = "ISO_IR 100" if latin else "ISO_IR 192"
        return _encoded(dataset, implicit_vr=False, little_endian=True)

    def stamp(self) -> str:
        return self.instance.stamp()


def _encoded(dataset: Dataset, **encoding: Any) -> BinaryIO:
    stream = io.BytesIO()
    dataset.save_as(stream, **encoding)
    stream.seek(0)
    return stream


def _descriptive(attributes: _Attributes) -> _Attributes:
    """Without bulk data, and without the private tags whose values parsers stumble over."""
    return {
        tag: {"vr": "SQ", "Value": [_descriptive(item or {}) for item in element["Value"]]}
        if element["vr"] == "SQ"
        else element
        for tag, element in attributes.items()
        if element.get("vr") in _DESCRIPTIVE_VRS and "Value" in element and int(tag[3], 16) % 2 == 0
    }


def find_studies(url: str, numbers: Collection[str]) -> list[str]:
    """The UIDs of the studies with one of these accession numbers, or else with its zeros back.

    Padding is tried width by width, since not every PACS takes a wildcard.
    """
    numbers = [number for number in numbers if number and not re.search(r"[*?\\]", number)]
    for zeros in range(_LONGEST_ACCESSION):
        padded = ("0" * zeros + n for n in numbers if n.isdecimal() or not zeros)
        if found := [uid for number in padded for uid in _search(url, number)]:
            return found
    return []


def _search(url: str, accession: str) -> list[str]:
    if len(accession) > _LONGEST_ACCESSION and accession.startswith("0"):
        return []
    with _asking(url, absent_ok=False) as client:
        found = client.search_for_studies(search_filters={"AccessionNumber": accession})
    # Some servers ignore a filter that they do not know.
    return [_first(s, _STUDY) for s in found if _first(s, _ACCESSION).lower() == accession.lower()]


def instances(url: str, study_uid: str) -> list[Listed]:
    listed = []
    if _UID.fullmatch(study_uid):
        with _asking(url) as client:
            listed = client.retrieve_study_metadata(study_uid)
    files = []
    for attributes in listed:
        uids = (study_uid, _first(attributes, _SERIES), _first(attributes, _INSTANCE))
        name = f"{url}/{uids[2]}"
        files.append(Listed(name, 0, Instance(name, 0, url, uids), attributes))
    return files


def _first(attributes: _Attributes, tag: str) -> str:
    return str(next(iter(attributes.get(tag, {}).get("Value") or ()), "")).strip()


@contextmanager
def _asking(url: str, *, absent_ok: bool = True) -> Iterator[Any]:
    """The client's own messages quote the query, so none of them is passed on."""
    client = _client(url, *(os.environ.get(f"CXREVAL_PACS_{v}", "") for v in _CREDENTIALS))
    import requests
    import retrying

    try:
        with warnings.catch_warnings(action="ignore"):
            yield client
    except requests.HTTPError as error:
        status = error.response.status_code if error.response is not None else 0
        if not (absent_ok and status in (404, 410)):
            raise _failure(url, f"answered HTTP {status}", denied=status in (401, 403)) from None
    except (requests.RequestException, retrying.RetryError) as error:
        raise _failure(url, f"could not be read ({type(error).__name__})") from None


def _failure(url: str, problem: str, *, denied: bool = False) -> SourceError:
    advice = (
        "Set CXREVAL_PACS_TOKEN, or CXREVAL_PACS_USER and CXREVAL_PACS_PASSWORD."
        if denied
        else "Check that this is its DICOMweb address, and run the same command again to resume."
    )
    return SourceError(f"The PACS at {url} {problem}. {advice}")


@cache
def _client(url: str, token: str, user: str, password: str) -> Any:
    try:
        import requests
        from dicomweb_client import DICOMwebClient
    except ImportError:
        raise MissingExtraError("Reading from a PACS", "pacs") from None
    logging.getLogger("dicomweb_client").setLevel(logging.CRITICAL)
    session = requests.Session()
    if token:
        session.headers["Authorization"] = f"Bearer {token}"
    elif user:
        session.auth = (user, password)
    try:
        if urlsplit(url).username:
            raise UsageError(
                "Take the login out of the PACS's address, which is shown in messages. "
                "Set CXREVAL_PACS_USER and CXREVAL_PACS_PASSWORD instead."
            )
        client = DICOMwebClient(url, session, permissive_uid=True, timeout=_TIMEOUTS_S)
    except ValueError:
        raise UsageError("A DICOMweb address looks like https://pacs:8042/dicom-web.") from None
    client.set_http_retry_params(max_attempts=4, wait_exponential_multiplier=250)
    return client
