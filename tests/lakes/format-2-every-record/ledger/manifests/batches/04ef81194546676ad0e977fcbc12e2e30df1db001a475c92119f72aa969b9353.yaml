source: batches
files: batches/*
settle: 0s
format:
  type: fixed
tables:
  heads:
    match: '5'
    columns:
    - name: kind
      type: string
      width: 1
    - name: branch
      type: string
      width: 5
  entries:
    match: '6'
    parent: heads
    columns:
    - name: kind
      type: string
      width: 1
    - name: who
      type: string
      width: 9
      pii: true
    - name: amount
      type: int
      width: 3
