"""Users' files as text, rows and tables, read and written in one place."""
