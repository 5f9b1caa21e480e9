"""Where files come from: folders, zip files, S3 and a PACS."""
