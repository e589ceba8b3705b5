source: plain
files: "plain/*.csv"
settle: 0s
pii: false
max_bad_rows: 2
bronze: parquet
key: [id]
columns:
  - {name: id, type: int}
  - {name: amount, type: "decimal(9,2)"}
