"""What can go wrong, by whose fault it is."""


class Error(Exception):
    """Any of the errors below."""


class BoardError(Error, AssertionError):
    """The board did not do what was asked. Like a failed assertion, this fails it."""


class HostError(Error):
    """This computer, the bench or the script is at fault, so there is no verdict."""


class Refused(Error):
    """A guard stood in the way, or this bench cannot do it. Nothing was done."""


class Skip(Error):
    """The test does not suit this board, or nobody answered its question."""


class Unrestored(HostError):
    """The board is not as it was found. `fmubench restore` tries again."""
