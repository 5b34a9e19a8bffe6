"""Where runs are kept: Parquet files in a folder or an S3 bucket."""
