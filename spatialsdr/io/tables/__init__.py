"""Tables from text files, workbooks, Parquet and R, and the layers that some of them hold."""
