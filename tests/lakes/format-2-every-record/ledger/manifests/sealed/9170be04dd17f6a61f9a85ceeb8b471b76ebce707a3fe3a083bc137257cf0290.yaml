source: sealed
files: sealed/*
settle: 0s
duplicates: skip
columns:
- name: id
  type: int
  pii: false
