"""Reading and writing files: Parquet, CSV and other tables, compression, and parsing values."""
