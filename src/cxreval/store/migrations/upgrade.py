"""Bring a database to the newest schema."""

from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.script import ScriptDirectory

from cxreval.domain.errors import UsageError
from cxreval.store import audit, views


def upgrade(connection: sa.Connection, current: str | None) -> None:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
    if current is not None and current not in known:
        raise UsageError(
            f"This workspace's database has schema {current}, which this cxreval does not know. "
            "Install the version of cxreval that last used it, or a newer one."
        )
    command.upgrade(config, "head")
    if current is None and connection.dialect.name == "postgresql":
        from cxreval.store import jobs

        jobs.create_schema(connection)
    audit.forbid_changes(connection)
    views.create(connection)
