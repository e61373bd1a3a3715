ALTER TABLE lists ADD arrow_schema bytea;  -- of a Parquet list, whose columns are written back with their types
