"""The dashboard, a module a page."""
