"""What the readers of typed files (Parquet, Avro, workbooks) share.

They spell each value as text and leave it to typing, so a typed file is no more coerced than a text one.
"""
