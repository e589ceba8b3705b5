"""A second reading of raw, a record at a time, that shares no parsing or typing code with the one that wrote bronze.

It checks and does not judge: which rows are bad is taken from quarantine. `compare` holds the records that a format's
module gives against the rows that `tables` gives, and `cells` says what each cell has to have become.
"""
