"""What a change affects. Every rule here errs towards a longer list."""
