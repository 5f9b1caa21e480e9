"""Alembic migrations. `head.py` names the newest, so that most starts need no Alembic."""
