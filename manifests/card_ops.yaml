source: card_ops
version: 1.0.0
owner: cards-team@bank.example
description: The card operations of one day (UTC), from the card processor. Each operation is sent once.
files: "card_ops/{day}.csv"
control: "{name}.sha256"  # A file is not loaded until this has come and agrees.
settle: 0s                # Uploads are renamed from .part when whole. Leave this out for a sender that writes in place.
pii: false                # For each column that does not say otherwise.
business_date: day        # History then knows weekends, and `references` looks in that day's customers.
key: [op_id]              # Unique across all days.
rules:
  - {name: only_refunds_are_negative, sql: "(amount < 0) = (kind = 'refund')"}
columns:
  - {name: day, type: date, from: path}
  - {name: op_id, type: string, nullable: false, pattern: "OP[0-9]{8}-[0-9]{7}"}
  - {name: occurred_at, type: timestamp, nullable: false}
  - {name: customer_id, type: string, nullable: false, pii: true, references: customers.customer_id}
  - name: card_number
    type: string
    description: The processor sends only the first six and the last four digits.
    nullable: false
    pii: true
    masked: true
    pattern: '[0-9]{6}\*{6}[0-9]{4}'  # So a whole number is rejected.
  - {name: kind, type: string, nullable: false, allowed: [purchase, refund, cash]}
  - name: amount
    type: decimal(12,2)
    description: In `currency`. A refund is negative.
    nullable: false
    min: -10000
    max: 10000  # The cards' limit.
  - {name: currency, type: string, nullable: false, allowed: [GBP, EUR, USD]}
  - {name: merchant, type: string, empty_means: "Cash from a machine, so there is no merchant."}
  - {name: approved, type: bool, nullable: false, description: "Y, or N if the operation was declined."}
