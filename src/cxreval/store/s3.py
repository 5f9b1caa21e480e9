"""The client for S3 or a store that speaks it, with the usual AWS settings and credentials."""

import os
from typing import Any

from cxreval.domain.errors import MissingExtraError

SCHEME = "s3://"


def filesystem() -> Any:
    # With no credentials, botocore would ask a cloud address that the user never named.
    os.environ.setdefault("AWS_EC2_METADATA_DISABLED", "true")
    try:
        import fsspec

        return fsspec.filesystem("s3", use_listings_cache=False)
    except ImportError:
        raise MissingExtraError("S3", "s3") from None
