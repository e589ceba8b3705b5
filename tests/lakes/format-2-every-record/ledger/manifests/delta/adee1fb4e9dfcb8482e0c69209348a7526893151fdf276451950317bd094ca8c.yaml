source: delta
files: delta/*
settle: 0s
bronze: delta
redelivery: replace
version: 1.1.0
columns:
- name: id
  type: int
  pii: false
- name: who
  type: string
  pii: true
- name: note
  type: string
  optional: true
