"""The errors that users see."""


class PathlensError(Exception):
    """A problem that the user can fix. Its message gives the cause and the remedy."""


class Cancelled(Exception):
    """Raised inside long work once its `Progress` has been cancelled."""


def explain(error: BaseException) -> str:
    """Put any error into one message for a dock or a terminal."""
    if isinstance(error, PathlensError):
        return str(error)
    if isinstance(error, MemoryError):
        return "The computer ran out of memory. Close other programs, or use larger bins."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}" if error.filename else error.strerror
    return f"Something unexpected went wrong ({type(error).__name__}: {error}). Please report it."
