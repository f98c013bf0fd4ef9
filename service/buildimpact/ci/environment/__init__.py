"""What each CI service says about the running job."""
