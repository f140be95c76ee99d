"""The only part of the package that opens files."""
