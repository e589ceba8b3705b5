source: card_ops
version: 1.0.0
owner: cards-team@bank.example
description: The card operations of one day (UTC), from the card processor. Each operation is sent once.
files: "card_ops/*.csv"
control: "{name}.sha256"  # A file is not loaded until this has come and agrees.
settle: 0s                # Uploads are renamed from .part when whole. Leave this out for a sender that writes in place.
pii: false                # For each column that does not say otherwise.
columns:
  - {name: op_id, type: string, nullable: false, description: Unique across all days.}
  - {name: occurred_at, type: timestamp, nullable: false}
  - {name: customer_id, type: string, nullable: false, pii: true, description: As in the source customers.}
  - name: card_number
    type: string
    description: The processor sends only the first six and the last four digits.
    nullable: false
    pii: true
    masked: true
  - {name: kind, type: string, nullable: false, allowed: [purchase, refund, cash]}
  - {name: amount, type: "decimal(12,2)", nullable: false, description: "In `currency`. A refund is negative."}
  - {name: currency, type: string, nullable: false, allowed: [GBP, EUR, USD]}
  - {name: merchant, type: string, empty_means: "Cash from a machine, so there is no merchant."}
  - {name: approved, type: bool, nullable: false, description: "Y, or N if the operation was declined."}
