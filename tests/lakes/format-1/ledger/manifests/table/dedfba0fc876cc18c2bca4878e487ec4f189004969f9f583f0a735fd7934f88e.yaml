source: table
files: table/*.csv
settle: 0s
bronze: delta
control: '{name}.sha256'
columns:
- name: id
  type: int
