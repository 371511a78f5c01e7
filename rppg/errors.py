"""Exceptions that commands report as a message, without a traceback."""


class UserError(Exception):
    """Invalid config or data. The message names the parameter, its value and the remedy."""


class StorageError(UserError):
    """A file system error. It affects every recording or job, so pending tasks are cancelled."""


class DiskFullError(StorageError):
    """The disk is full, or the quota is exceeded."""
