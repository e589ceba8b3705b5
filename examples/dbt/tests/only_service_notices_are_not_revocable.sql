-- The manifest gives `n/a` this one meaning. On a marketing consent it would hide a customer's right to withdraw.
select consent_id, _source_file, _source_line
from {{ ref('stg_consents') }}
where (status = 'not_revocable') != (purpose = 'service_notices')
