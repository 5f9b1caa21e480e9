"""Finding the regression set that goes with a test set."""

import sqlalchemy as sa

from cxreval.domain.cases import DatasetVersion
from cxreval.domain.regression import KIND, regression_name
from cxreval.store import datasets
from cxreval.store.tables.datasets import dataset_cases


def newest(connection: sa.Connection, dataset: DatasetVersion) -> DatasetVersion | None:
    """None until a case has been promoted."""
    found = datasets.list_versions(connection, regression_name(dataset.name))
    return found[-1] if found and found[0].origin.kind == KIND else None


def case_ids(connection: sa.Connection, dataset: DatasetVersion) -> list[str]:
    if (version := newest(connection, dataset)) is None:
        return []
    query = sa.select(dataset_cases.c.case_id).where(dataset_cases.c.dataset_id == version.id)
    return list(connection.scalars(query.order_by(dataset_cases.c.position)))
