"""What can go wrong with a command. Bad data is not here: it is a failed fact."""


class LandingError(Exception):
    """The message is written for the user, and holds no cell value."""

    exit_status = 1


class Refused(LandingError):
    """The request was understood, but carrying it out would break a promise."""


class UsageError(LandingError):
    """The request names something that does not exist or makes no sense."""

    exit_status = 2


class ManifestError(UsageError):
    """A manifest cannot be used. Each line of the message is one mistake, with its file and line."""


class StorageError(LandingError):
    """The inbox or the lake failed. Running again is the only recovery step."""

    exit_status = 3
