source: iceberg
files: iceberg/*
settle: 0s
bronze: iceberg
catalog:
  name: lake
  namespace: bronze
  properties:
    type: sql
    uri: sqlite:///catalog.db
    warehouse: warehouse
columns:
- name: id
  type: int
  pii: false
- name: who
  type: string
  pii: true
