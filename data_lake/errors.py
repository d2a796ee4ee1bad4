"""The lake's error."""


class LakeError(Exception):
    """The lake cannot do what was asked. The message names the cause and the remedy."""
