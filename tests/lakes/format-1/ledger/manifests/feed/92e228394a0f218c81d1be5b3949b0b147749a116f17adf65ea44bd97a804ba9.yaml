source: feed
files: feed/{day}.csv
settle: 0s
business_date: day
redelivery: replace
max_bad_rows: 1
expect:
  since: '2026-03-01'
  until: '2026-03-04'
  except:
  - '2026-03-04'
columns:
- name: day
  type: date
  from: path
- name: id
  type: int
  unique: true
  pii: false
- name: amount
  type: decimal(9,2)
  null_markers:
    n/a: Not billed.
  min: 0
