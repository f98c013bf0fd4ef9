"""The remote service, CI environments and pull-request feedback."""
