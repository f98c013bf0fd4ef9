"""Work that is done in the background, and the broker that announces it."""
