"""The package's exceptions."""


class Error(Exception):
    """The base of all of them."""


class FormatError(Error, ValueError):
    """A file or a reply lacks a key, or has a value of the wrong type."""


class RequestError(Error):
    """The controller has refused a request, or cannot be reached."""

    def __init__(self, text: str, bad_input: bool = False) -> None:
        super().__init__(text)
        self.bad_input = bad_input


class CommandError(Error):
    """The command `lambdabed` has failed. The text is what it wrote to standard error."""

    def __init__(self, text: str, status: int = 1, output: str = "") -> None:
        super().__init__(text.strip() or f"lambdabed ended with exit status {status}")
        self.status = status
        self.output = output
