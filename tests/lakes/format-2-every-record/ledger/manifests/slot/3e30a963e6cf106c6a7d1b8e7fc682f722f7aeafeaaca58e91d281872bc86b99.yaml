source: slot
settle: 0s
postgres:
  dsn: ${CORE_DSN}
  table: core_bank.customers
  changes: true
key:
- id
columns:
- name: id
  type: int
  pii: false
- name: name
  type: string
  pii: true
