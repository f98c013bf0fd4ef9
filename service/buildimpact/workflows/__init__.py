"""What the command line, the API, the dashboard and the workers all do, written once."""
