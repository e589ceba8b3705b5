source: topic
settle: 0s
kafka:
  brokers: ${BROKERS}
  topic: t
columns:
- name: id
  type: int
  pii: false
