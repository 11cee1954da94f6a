"""Reading and writing tables: CSV and TSV (also compressed), Parquet and Excel."""

from bird.table.files.reading import read_batches, read_sample, read_table
from bird.table.files.writing import check_format, write_table

__all__ = ["check_format", "read_batches", "read_sample", "read_table", "write_table"]
