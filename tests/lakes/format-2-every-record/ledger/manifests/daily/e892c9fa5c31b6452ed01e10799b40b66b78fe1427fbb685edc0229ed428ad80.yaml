source: daily
files: daily/{day}_{branch}.csv
settle: 0s
business_date: day
redelivery: replace
key:
- id
max_bad_rows: 1
retain: 1y
rows:
  max: 3
control: '{name}.json'
severity:
  constraints: warn
expect:
  since: '2020-03-02'
  until: '2020-03-05'
  each:
    branch:
    - north
    - south
columns:
- name: day
  type: date
  from: path
- name: branch
  type: string
  from: path
  pii: false
- name: id
  type: int
  pii: false
- name: who
  type: string
  pii: true
- name: amount
  type: decimal(9,2)
  null_markers:
    n/a: Not asked.
  min: 0
  pii: false
