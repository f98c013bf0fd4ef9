"""What the given builds compile, which files they read, and which of those the team may edit."""
