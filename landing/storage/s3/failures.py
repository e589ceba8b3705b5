"""Turn a failed S3 request into a storage error that gives the cause and the next step.

The text of the store's or botocore's own error is never shown, because it may quote a key or a token.
"""

import re
from collections.abc import Mapping
from typing import Any

from botocore import exceptions
from urllib3.exceptions import HTTPError

from landing.errors import StorageError
from landing.storage.base import Missing, Swept, Unavailable

_WRONG_REGION = "the bucket is in another region. Set AWS_DEFAULT_REGION"
_EXPIRED = "the credentials have expired. Renew them"
_STORE_CAUSES = {
    "NoSuchBucket": "there is no such bucket. Check its name and the endpoint",
    "InvalidBucketName": "that is not a bucket's name",
    "InvalidAccessKeyId": "the store does not know the access key. Check the credentials and the endpoint",
    "SignatureDoesNotMatch": "the secret key does not belong to the access key",
    "ExpiredToken": _EXPIRED,
    "TokenRefreshRequired": _EXPIRED,
    "InvalidToken": "the session token is not valid, or has expired",
    "InvalidTokenId": "the session token is not valid, or has expired",
    "RequestTimeTooSkewed": "this machine's clock is too far from the store's",
    "PermanentRedirect": _WRONG_REGION,
    "AuthorizationHeaderMalformed": _WRONG_REGION,
    "IllegalLocationConstraintException": _WRONG_REGION,
}
DAMAGED_ON_THE_WAY = ("BadDigest", "XAmzContentChecksumMismatch", "XAmzContentSHA256Mismatch", "IncompleteBody")
_OBJECT_CAUSES = {
    "InvalidObjectState": "it is archived. Restore it, and run again",
    "NoSuchUpload": "its upload was aborted meanwhile. Run again",
    **dict.fromkeys(DAMAGED_ON_THE_WAY, "the bytes were damaged on their way, each time that they were sent"),
}
_NEEDS = {
    "get_object": ("read", "s3:GetObject"),
    "head_object": ("read", "s3:GetObject"),
    "list_objects_v2": ("list", "s3:ListBucket"),
    "list_object_versions": ("list the versions under", "s3:ListBucketVersions"),
    "list_multipart_uploads": ("list the uploads to", "s3:ListBucketMultipartUploads"),
    "list_parts": ("list the uploaded parts of", "s3:ListMultipartUploadParts"),
    "abort_multipart_upload": ("abort the upload to", "s3:AbortMultipartUpload"),
    "delete_object": ("remove", "s3:DeleteObject"),
    "get_object_retention": ("read the retention of", "s3:GetObjectRetention"),
    "get_object_legal_hold": ("read the legal hold of", "s3:GetObjectLegalHold"),
    "get_bucket_replication": ("read the replication rules of", "s3:GetReplicationConfiguration"),
    "get_bucket_versioning": ("read the versioning of", "s3:GetBucketVersioning"),
    "get_object_lock_configuration": ("read the Object Lock state of", "s3:GetBucketObjectLockConfiguration"),
    "get_bucket_lifecycle_configuration": ("read the lifecycle rules of", "s3:GetLifecycleConfiguration"),
    "get_bucket_encryption": ("read the encryption of", "s3:GetEncryptionConfiguration"),
}
_WRITING = ("write", "s3:PutObject")
_KMS_NEEDS = {
    **dict.fromkeys(("get_object", "list_parts"), "kms:Decrypt"),
    **dict.fromkeys(
        ("put_object", "create_multipart_upload", "upload_part", "complete_multipart_upload"),
        "kms:GenerateDataKey and kms:Decrypt",
    ),
}
_CLIENT_CAUSES: tuple[tuple[Any, str], ...] = (
    (
        (exceptions.NoCredentialsError, exceptions.PartialCredentialsError),
        "no credentials were found. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE",
    ),
    (exceptions.ProfileNotFound, "the AWS profile does not exist. Check AWS_PROFILE"),
    (exceptions.ConfigParseError, "the AWS config or credentials file cannot be parsed"),
    (
        (exceptions.CredentialRetrievalError, exceptions.TokenRetrievalError, exceptions.SSOError, RuntimeError),
        "the credentials have expired or cannot be fetched. Renew them",
    ),
    (exceptions.SSLError, "no trusted TLS connection can be made to {endpoint}. Check the endpoint and AWS_CA_BUNDLE"),
    (exceptions.ProxyConnectionError, "the proxy cannot be reached"),
    (exceptions.ConnectionError, "{endpoint} cannot be reached. Check the network and AWS_ENDPOINT_URL"),
    ((exceptions.HTTPClientError, HTTPError), "{endpoint} keeps timing out or dropping the connection"),
    (ValueError, "the endpoint, the region or another AWS setting is not valid"),
)


class Declined(StorageError):
    """The store answered this request with an error."""

    def __init__(self, message: str, code: str = "", status: int = 0) -> None:
        super().__init__(message)
        self.code, self.status = code, status


class UploadGone(Declined, Swept):
    """The store no longer has the upload."""


class ServerError(Declined, Unavailable):
    """The store answered every attempt with a server error (5xx)."""


def explain(error: Exception, operation: str, parameters: Mapping[str, Any], url: str, endpoint: str) -> StorageError:
    action, permission = _NEEDS.get(operation, _WRITING)
    place = f"Cannot {action} {url}"
    if not isinstance(error, exceptions.ClientError):
        known = (cause.format(endpoint=endpoint) for kinds, cause in _CLIENT_CAUSES if isinstance(error, kinds))
        return Unavailable(f"{place}: {next(known, f'boto3 failed with {type(error).__name__}')}.")
    status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
    code = error.response.get("Error", {}).get("Code") or ""
    code = code if re.fullmatch(r"[A-Za-z0-9.]{1,64}", code) else str(status)
    if code in _STORE_CAUSES:
        return Unavailable(f"{place}: {_STORE_CAUSES[code]}.")
    if error.operation_name.startswith(("AssumeRole", "GetRoleCredentials", "CreateToken")):
        return Unavailable(f"{place}: the role's credentials were refused ({code}). Renew them.")
    if code == "NoSuchKey":
        return Missing(f"{place}: there is no such key.")
    if status == 403 and code not in _OBJECT_CAUSES:  # An archived object is a 403 too.
        needs = _needed_permissions(permission, parameters) + _needed_kms_permissions(operation)
        return Declined(f"{place}: access is denied. {needs}.", code, status)
    if status == 409 and operation == "complete_multipart_upload":
        message = f"{place}: another request conflicted with its upload ({code}). Run again to upload it anew."
        return Declined(message, code, status)
    if status >= 500 and status != 501:
        return ServerError(f"{place}: {endpoint} keeps failing ({code}). Run again later.", code, status)
    cause = _OBJECT_CAUSES.get(code) or f"the store answered {code}{_setting_to_check(status, parameters)}"
    return (UploadGone if code == "NoSuchUpload" else Declined)(f"{place}: {cause}.", code, status)


def _needed_permissions(permission: str, parameters: Mapping[str, Any]) -> str:
    if permission == "s3:GetObject" and "VersionId" in parameters:
        return "It needs s3:GetObjectVersion"
    if permission == "s3:DeleteObject" and "VersionId" in parameters:
        return "It needs s3:DeleteObjectVersion, and s3:GetObjectRetention and s3:GetObjectLegalHold to see a lock"
    if permission == "s3:GetObject":
        return "It needs s3:GetObject, and s3:ListBucket, without which S3 also denies a key that is merely absent"
    retention = " and s3:PutObjectRetention" * ("ObjectLockMode" in parameters)
    return f"It needs {permission}{retention}"


def _needed_kms_permissions(operation: str) -> str:
    """Return a sentence on KMS, or nothing. A request does not show whether the bucket's default key applies to it."""
    if operation not in _KMS_NEEDS:
        return ""
    return f". Under a KMS key, which may be the bucket's default, it also needs {_KMS_NEEDS[operation]}"


def _setting_to_check(status: int, parameters: Mapping[str, Any]) -> str:
    lock = ". LANDING_S3_LOCK_MODE needs a bucket with Object Lock" * ("ObjectLockMode" in parameters)
    sse = ". Check that it offers what LANDING_S3_SSE asks for" * ("ServerSideEncryption" in parameters)
    conditional = ". A lake needs a store that honours If-None-Match" * ("IfNoneMatch" in parameters and status == 501)
    return lock + sse + conditional if status in (400, 501) else ""
