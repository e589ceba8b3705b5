version: 2

models:
  - name: stg_consents
    description: Each consent as of the latest export, with the meaning of a missing `revoked_at` applied.
    columns:
      - name: consent_id
        data_tests: [unique, not_null]
      - name: status
        description: >
          `revoked` has a date. `not_revocable` was sent as `n/a`. `no_revocation_known` was sent empty, and holds only
          up to `known_as_of`.
        data_tests:
          - not_null
          - accepted_values:
              arguments:
                values: [revoked, not_revocable, no_revocation_known]
