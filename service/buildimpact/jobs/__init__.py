"""Work that is done in the background: by helper processes, or by workers that a broker tells of it."""
