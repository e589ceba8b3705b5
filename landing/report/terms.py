"""The fixed words of the report, which its HTML and Markdown forms share."""

NO_OWNER = "No owner named"
DAY = "Landed"
"""What `Delivery.day` is, as a heading."""

LABELS = {
    "pass": "Passed",
    "warn": "Warning",
    "fail": "Failed",
    "skip": "Not checked",
    "failing": "Failed",
    "accepted": "Accepted",
    "rejected": "Rejected",
    "waiting": "Waiting",
    "skipped": "Skipped",
    "replaced": "Replaced",
    "withdrawn": "Withdrawn",
    "accept": "Accepted",
    "withdraw": "Withdrawn",
}

GLOSSARY = {
    "Source": "One feed of files from a supplier.",
    "Delivery": "One version of one file.",
    "Manifest": "The written description of what a source should send, and of what its values mean.",
    "Fact": "One check, with its result and evidence. A failed fact rejects the delivery; a warning does not.",
    "Raw": "The copy of each file as it arrived, byte for byte. It is never changed or deleted.",
    "Bronze": "The rows of accepted deliveries, as tables for analysis. No value is edited.",
    "Quarantine": "Where bad rows are kept, each with the reason.",
    "Checksum": "A fingerprint of a file's bytes. Any change to the file gives another.",
    "Control file": "A small file that a supplier sends beside a delivery, with its checksum or its counts.",
    "Shape": "How a cell that may be personal is shown: 9 stands for a digit and a for a letter.",
    "Ledger": "The record of every arrival, judgement and decision. Each entry seals all those before it.",
}

KEY = (
    "Every file is kept untouched in raw. The rows of an accepted file go to bronze, the tables that analysts use, and "
    "bad rows go to quarantine."
)
HOW_A_REJECTION_CLOSES = (
    "A rejected file is kept in raw, and none of its rows are in bronze. It is settled by a corrected file, a "
    "corrected manifest, or a recorded decision to accept or withdraw it."
)
WARNINGS = "A warning is worth a look, but it kept no delivery out of bronze."
GAPS_COUNTED = "Cells are counted in this report's accepted deliveries."
UNDECLARED = "The manifest does not say, so these are treated as personal."
WHY_KEEP_THE_HEAD = (
    "Keep this digest away from the data, for example on the signed copy: it seals every record so far, so a ledger "
    "that is later rewritten or rolled back will no longer contain it."
)
BASIS = "This report is made from the ledger and the manifests. It does not read the stored files again."
FOR_THE_REST = "The JSON form of this report has everything; a shorter period shows more here."
ATTESTATION = "I have read this report, with its verdict, the matters that need action and the open questions."
SIGNATURE_LINES = ("Name", "Role", "Date", "Signature", "Remarks")
