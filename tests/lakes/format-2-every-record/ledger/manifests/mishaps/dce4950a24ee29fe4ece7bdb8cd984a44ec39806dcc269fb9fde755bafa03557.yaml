source: mishaps
files: mishaps/*
settle: 0s
columns:
- name: id
  type: int
  pii: false
