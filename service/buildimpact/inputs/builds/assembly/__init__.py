"""From a build's records to a snapshot, the same way for every format."""
