"""The kinds of alert, and the causes that tell two alerts of one kind apart. The values are stored."""

from enum import StrEnum


class AlertKind(StrEnum):
    FILE_FAILED = "file_failed"
    FILE_INCOMPLETE = "file_incomplete"
    FILE_SKIPPED = "file_skipped"
    ANSWER_LOST = "answer_lost"
    BAD_CHECKS = "bad_checks"
    BAD_SETTINGS = "bad_settings"
    BROKER_UNREACHABLE = "broker_unreachable"
    DISK_LOW = "disk_low"
    EMBEDDER_MISMATCH = "embedder_mismatch"
    EMBEDDER_UNAVAILABLE = "embedder_unavailable"
    FOLDER_MISSING = "folder_missing"
    INDEX_DAMAGED = "index_damaged"
    INTERNAL_ERROR = "internal_error"
    MASS_DELETE = "mass_delete"
    NO_WORKERS = "no_workers"
    TOKENS_WAITING = "tokens_waiting"
    UPSERT_FAILED = "upsert_failed"


class AlertCause(StrEnum):
    """A file alert has its problem's code as the cause, `internal_error` the name of the failed step, and
    `answer_lost` its check's digest.
    """

    NONE = ""
    BUILDING = "building"  # The embedder of the index that `reindex` is building, not of the live one.
    SETTINGS = "settings"  # The settings name another embedder than the index has.
    LEDGER = "ledger"  # The ledger is damaged, not Chroma.
    LISTEN = "listen"  # The address in the settings cannot be used.
    MORE = "more"  # The checks that failed with too many others to have an alert each.
    RUN = "run"  # No check can be run.
    UPSERT_QUEUE = "index queue"
