"""The one family of exceptions that hmg raises on purpose."""


class HmgError(Exception):
    """A problem that the user can fix. The message gives the place, the value and the next step."""


class InputError(HmgError):
    """Posts, labels or settings cannot be used as they are."""


class StoreError(HmgError):
    """A corpus, run or model folder cannot be read or written."""
