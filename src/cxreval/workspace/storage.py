"""Moving a workspace from its own SQLite file to a team's PostgreSQL."""

from contextlib import closing

from msgspec import Struct

from cxreval.domain.errors import UsageError
from cxreval.domain.progress import Progress, no_progress
from cxreval.store.copying import check_unused, copy_rows
from cxreval.store.database import SQLITE_FILE, Database
from cxreval.workspace.home import Home


class Copied(Struct, frozen=True):
    database: str
    rows: int
    pictures: int


class Storage:
    def __init__(self, home: Home) -> None:
        self._home = home

    def copy_to_postgres(self, progress: Progress = no_progress) -> Copied:
        """The rows go to `CXREVAL_DATABASE_URL`, and the pictures to `CXREVAL_IMAGES` if set.

        The originals stay. Nothing counts as copied until all is, so after a failure run it again.
        """
        home = self._home
        if home.database_url is None:
            raise UsageError(
                "Name the database to copy into: set CXREVAL_DATABASE_URL to "
                "postgresql://user:password@host/database."
            )
        if not (home.private / SQLITE_FILE).exists():
            raise UsageError(
                f"{home.root} has no SQLite database to copy. Run this in the workspace's folder."
            )
        with closing(Database(home.private)) as source, source.using_cases():
            home.check_key(source)
            with home.database.read() as connection:
                check_unused(connection)
            pictures = home.own_images.copy_to(home.images, progress)
            with home.database.write():
                rows = sum(copy_rows(source, home.database, progress).values())
                home.audit("database.copy", rows=rows, pictures=pictures)
        return Copied(home.database.place, rows, pictures)
