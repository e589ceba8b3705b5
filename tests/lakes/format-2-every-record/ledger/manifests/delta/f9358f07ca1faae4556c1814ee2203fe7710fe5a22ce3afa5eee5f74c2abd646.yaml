source: delta
files: delta/*
settle: 0s
bronze: delta
redelivery: replace
columns:
- name: id
  type: int
  pii: false
- name: who
  type: string
  pii: true
