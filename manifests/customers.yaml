source: customers
version: 1.0.0
owner: core-banking@bank.example
description: Every customer of the bank, exported in full each morning. A customer appears once in each file.
files: "customers/*.csv"
control: "{stem}.json"  # Gives the number of rows and the SHA-256.
settle: 0s              # Uploads are renamed from .part when whole. Leave this out for a sender that writes in place.
pii: true               # For each column that does not say otherwise.
kind: snapshot          # Each file stands alone, and other sources' `references` look in the one of their day.
business_date: exported_on
key: [customer_id]
rules:
  - {name: adult_on_joining, sql: "born_on + interval 18 year <= joined_on"}
near_duplicates: {same: [born_on, address], similar: [full_name]}
columns:
  - {name: exported_on, type: date, nullable: false, pii: false, description: The morning of the export.}
  - {name: customer_id, type: string, nullable: false, pattern: "C[0-9]{7}", description: Never reused.}
  - {name: full_name, type: string, nullable: false}
  - {name: born_on, type: date, nullable: false, min: 1910-01-01}
  - {name: email, type: string, nullable: false, pattern: "[^@ ]+@[^@ ]+"}
  - name: phone
    type: string
    description: A mobile number, with its country code.
    empty_means: The customer gave no number.
    min_complete: "50%"
  - {name: address, type: string, nullable: false, description: "The postal address, which may hold a line break."}
  - {name: segment, type: string, nullable: false, pii: false, allowed: [retail, premium, business]}
  - {name: joined_on, type: date, nullable: false, description: The day on which the first account was opened.}
