"""The dashboard and the REST API: thin layers over `Workspace`."""
