source: consents
version: 1.0.0
owner: crm-team@bank.example
description: Every consent in the CRM, exported in full each morning. A withdrawal shows from the next morning on.
files: "consents/*.csv"
settle: 0s  # Uploads are renamed from .part when whole. Leave this out for a sender that writes in place.
kind: snapshot  # Each file stands alone, so the key is unique within it.
business_date: exported_on
key: [consent_id]
rules:
  - {name: revoked_after_given, sql: "revoked_at >= given_at::date"}  # NULL does not break a rule.
open_questions:
  - A withdrawal by letter is entered by hand. Is revoked_at then the day it came or the day it was entered?
columns:
  - {name: exported_on, type: date, nullable: false, pii: false, description: The morning of the export.}
  - {name: consent_id, type: string, nullable: false, pii: false, pattern: "N[0-9]{8}"}
  - {name: customer_id, type: string, nullable: false, pii: true, references: customers.customer_id}
  - {name: purpose, type: string, nullable: false, pii: false, allowed: [marketing, service_notices]}
  - {name: channel, type: string, nullable: false, pii: false, allowed: [email, sms, post]}
  - name: given_at
    type: timestamp
    description: The CRM writes wall-clock time, day first.
    formats: ["%d/%m/%Y %H:%M"]
    timezone: Europe/London
    nullable: false
    pii: false
  - name: revoked_at
    type: date
    description: The day on which the customer withdrew the consent.
    empty_means: The CRM knew of no withdrawal at the time of the export. That does not prove that there was none.
    null_markers: {"n/a": Service notices are part of the contract and cannot be withdrawn.}
    pii: false
