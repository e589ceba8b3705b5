source: sets
files: sets/{batch}/part-*.csv
settle: 0s
parts:
- batch
control: _SUCCESS
redelivery: replace
columns:
- name: id
  type: int
  pii: false
- name: who
  type: string
  pii: true
