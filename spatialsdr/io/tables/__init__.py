"""Tables from text files, workbooks, Parquet and R, and the layers that some of them hold."""

from .files import read_table

__all__ = ["read_table"]
