"""The one reader of the disk: listings, unsaved text, recorded reads and the cache."""
