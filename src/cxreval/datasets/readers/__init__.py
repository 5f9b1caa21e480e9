"""One reader a layout. Each gives `Study` records, and tells the ledger what it left out."""
