source: balances
version: 1.0.0
owner: core-banking@bank.example
description: The balance of every sterling account at the close of each weekday.
files: "balances/BAL_{day}_*.csv"  # The last part counts the attempts.
settle: 0s  # Uploads are renamed from .part when whole. Leave this out for a sender that writes in place.
format:
  delimiter: "|"
  preamble: 'HDR\|(?P<branch>\w+)\|\d{8}'
  trailer: 'TRL\|(?P<rows>\d+)\|(?P<balance>.+)'  # The number of rows and the sum of the column must agree.
kind: snapshot
business_date: day
identity: [day]  # BAL_20260302_02.csv is another version of BAL_20260302_01.csv.
key: [account_id]
expect:
  days: mon-fri
  by: "07:00"
  timezone: Europe/London
  lag_days: 1  # Due on the next morning.
  since: 2026-03-02
  until: 2026-03-16  # The last generated day. Leave this out for a feed that goes on.
columns:
  - {name: day, type: date, from: path, formats: ["%Y%m%d"], pii: false}
  - {name: branch, type: string, from: preamble, pii: false}
  - {name: account_id, type: string, nullable: false, pii: true, pattern: "A[0-9]{9}"}
  - {name: customer_id, type: string, nullable: false, pii: true, references: customers.customer_id}
  - name: balance
    type: decimal(15,2)
    description: In pounds. An overdraft is written as 12.50-.
    negative: trailing
    nullable: false
