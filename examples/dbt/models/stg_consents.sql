-- Each consent as of the latest export. Bronze has NULL in revoked_at both for an empty cell and for `n/a`.
-- They mean different things, and `_original` tells them apart.

with exports as (
    select * from {{ source('bronze', 'consents') }}
)

select
    consent_id,
    customer_id,
    purpose,
    channel,
    given_at,
    revoked_at,
    case
        when revoked_at is not null then 'revoked'
        when _original['revoked_at'] = 'n/a' then 'not_revocable'
        -- Not "active": the CRM knew of no withdrawal, which does not prove that there was none.
        when _original['revoked_at'] is null then 'no_revocation_known'
        -- A marker that is added to the manifest gets no status, and fails a test until it is given one here.
    end as status,
    exported_on as known_as_of,
    _source_file,
    _source_line
from exports
where exported_on = (select max(exported_on) from exports)
