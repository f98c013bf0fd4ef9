"""The formats in which compilers and build tools record what each unit read."""
