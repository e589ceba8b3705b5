source: customers_cdc
version: 1.0.0
owner: core-banking@bank.example
description: Every change to the customers table, from Debezium. A row is an event, and none replaces an earlier one.
files: "customers_cdc/dt={day}/core.public.customers+*.json"  # topic+partition+first offset
settle: 0s  # The sink's objects appear whole.
format:
  type: jsonl
  tombstones: keep  # The line `null` after each delete is a row too, so each column of the event may be NULL.
pii: true  # For each column that does not say otherwise.
business_date: day
rules:
  - {name: only_a_delete_has_no_row, sql: "(cdc_op = 'd') = (customer_id is null)"}
columns:
  - {name: day, type: date, from: path, pii: false}
  - name: cdc_op
    type: string
    path: op
    description: A snapshot's read (r), an insert (c), an update (u) or a delete (d).
    allowed: [r, c, u, d]
    empty_means: A tombstone.
    pii: false
  - name: cdc_ts
    type: timestamp
    path: source.ts_ms
    description: When the database made the change.
    formats: [epoch_ms]
    empty_means: A tombstone.
    pii: false
  - {name: cdc_lsn, type: int, path: source.lsn, pii: false, empty_means: A tombstone.}
  - {name: captured_at, type: timestamp, path: ts_ms, formats: [epoch_ms], pii: false, empty_means: A tombstone.}
  - {name: cdc_source, type: json, path: source, pii: false, empty_means: A tombstone.}
  - {name: cdc_transaction, type: json, path: transaction, pii: false, empty_means: The connector does not send it.}
  - {name: before, type: json, empty_means: "A read, an insert or a tombstone."}
  - {name: customer_id, type: string, path: after.customer_id, empty_means: A delete or a tombstone.}
  - {name: full_name, type: string, path: after.full_name, empty_means: A delete or a tombstone.}
  - {name: born_on, type: date, path: after.born_on, formats: [epoch_days], empty_means: A delete or a tombstone.}
  - {name: email, type: string, path: after.email, empty_means: A delete or a tombstone.}
  - {name: phone, type: string, path: after.phone, empty_means: "A delete, a tombstone, or no number was given."}
  - {name: address, type: string, path: after.address, empty_means: A delete or a tombstone.}
  - {name: segment, type: string, path: after.segment, pii: false, empty_means: A delete or a tombstone.}
  - {name: joined_on, type: date, path: after.joined_on, formats: [epoch_days], empty_means: A delete or a tombstone.}
