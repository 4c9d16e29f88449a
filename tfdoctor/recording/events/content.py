"""Types for the strings in an event. Each says what the string holds, and a ticket treats it accordingly.

A plain `str` says nothing, and is treated as a `Message`. A constant from `vocabulary` is a `Word`.
"""

from enum import Enum, auto
from typing import Annotated


class Content(Enum):
    WORD = auto()
    TEXT = auto()
    PATH = auto()
    MESSAGE = auto()
    ERROR = auto()
    SOURCE = auto()
    VALUE = auto()
    HOST = auto()
    COMMAND = auto()


# Chosen by tfdoctor, TensorFlow or the system, never by the user. It is not masked, since a mask would spoil it.
Word = Annotated[str, Content.WORD]
# A name or other free text, and the path of a file or folder. Both are masked.
Text = Annotated[str, Content.TEXT]
FilePath = Annotated[str, Content.PATH]
# What tfdoctor, a driver or an import says. The source lines and arrays in it are cut out, and the rest is masked.
Message = Annotated[str, Content.MESSAGE]
# The text of an error in the user's program. Only the library's words, shapes and ranges are kept, and masked.
ErrorText = Annotated[str, Content.ERROR]
# The user's code. It is dropped, unless it is a line that a finding blames.
Source = Annotated[str, Content.SOURCE]
# The user's data. It is dropped, unless the event's `values_are_private` is false.
Value = Annotated[str, Content.VALUE]
# The name of a machine. It becomes "host-1", "host-2" and so on.
Host = Annotated[str, Content.HOST]
# A command line. Code after `-c` is dropped, and secrets among the arguments are masked.
Command = Annotated[list[str], Content.COMMAND]
