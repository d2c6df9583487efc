"""The one exception that stands for a user's mistake."""


class InputError(Exception):
    """A file, flag or request that cannot be used.

    The message names the file, the row and the remedy, and never quotes a note. Commands print it
    without a traceback.
    """
