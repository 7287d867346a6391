"""The errors that a user can act on. Each message names the cause and, where there is one, the remedy."""


class RtoError(Exception):
    """The base of every expected failure."""

    exit_status = 2


class InputError(RtoError, ValueError):
    """A file, argument or setting cannot be used."""


class LimitError(InputError):
    """Input is over a stated limit."""


class StoreError(RtoError):
    """Stored data cannot be read or written."""


class DamagedError(StoreError):
    """A stored file is not what rto wrote."""


class ModelError(RtoError):
    """A model could not be reached, or gave no usable reply."""

    exit_status = 3


class AccountError(ModelError):
    """The provider refuses the key, the account or the model, so no further call can succeed."""


class BudgetError(ModelError):
    """A cap on calls, tokens, dollars or time leaves no room for another call."""
