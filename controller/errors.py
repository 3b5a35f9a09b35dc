"""The root of every error that a person can act on."""


class LeadlineError(Exception):
    """Its message says all there is to say, so it is shown without a traceback."""


class UsageError(LeadlineError):
    """A setting, a file or a declaration is wrong."""
