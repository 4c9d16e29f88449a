"""Takes the user's source and values out of the text of an error.

A value can come in any form, so nothing is kept unless it is known to be the library's: its words, the names of code,
shapes and ranges.
"""

import re
from functools import cache
from importlib.resources import files

from ..diagnosis.knowledge import allocation_errors
from ..diagnosis.knowledge.messages import identify
from ..recording.vocabulary import LogLevel

VALUE, VALUES = "<value>", "[<values>]"
# A number is a shape or a count if one of `_ABOUT_SHAPES` stands this many characters before it, or just after it.
_BEFORE, _AFTER = 60, 25
# A longer run of digits in a name is no index of a layer.
_MAX_INDEX_DIGITS = 3

# The indented lines under a frame, as Python and AutoGraph print one. The agent cuts out the middle of a long message,
# so the text after a cut may begin inside such a line, or inside an array.
_FRAME = r'(?:File "[^\n]*|\S+:\d+ [\w<>.]+(?: +\*+)?)'
_QUOTED_SOURCE = re.compile(rf"(?m)((?:File \"[^\n]*|^[ \t]*{_FRAME})\n)(?:(?![ \t]*{_FRAME}$)[ \t]+[^\n]*(?:\n|\Z))+")
_AFTER_CUT = re.compile(rf"(?m)(?<=\n\.\.\.\n)(?:[^\[\]]*(?=\])|[^\n]*(?:\n(?![ \t]*{_FRAME}$)[ \t]+[^\n]*)*)")

_SIZE = r"(?:-?\d+|None|\?)"
_NAME = r"[A-Za-z_<][\w./:<>-]{0,200}"
# Frames and source files, nodes and ops, devices and status codes, dtypes and amounts of memory.
_LIBRARYS_OWN = (
    r'File "[^"\n]*", line \d+(?:, in [\w<>.]+)?',
    r"[^\s'\"(]{1,300}\.(?:py|cc|h|so|dll|dylib)\b(?:[.:]\d+)*(?: [\w<>]+(?= +\*|$))?",
    r"\{\{(?:function_)?node [^{}\n]*\}\}|\[\[(?:\{\{|node )[^\[\]\n]*\]\]",
    r"\[(?:Op:\w+|Errno \d+|[CGT]PU(?:, [CGT]PU)*)\]",
    r"/(?:job|device):[\w:/*]+|[CGT]PU[:_]\d+\w*|(?:CUDA|CUBLAS|CUDNN|NCCL|DT|TF|XLA)_[A-Z\d_]+",
    r"(?:u?int|b?float|complex|qu?int)(?:8|16|32|64|128)\b|\d+(?:\.\d+)? ?(?:[KMGT]i?B|bytes)\b",
    allocation_errors.TENSOR.pattern,
    allocation_errors.ON_THE_HOST.pattern,
)
_TOKEN = re.compile(
    "(?m)"
    + "|".join(
        (
            f"(?P<own>{'|'.join(_LIBRARYS_OWN)})",
            rf"(?P<sizes>[\[(]{_SIZE}(?:, ?{_SIZE}){{0,9}},?[\])])",
            r"(?P<opening>[\[{])",
            r"""(?P<quoted>(?<!\w)[bu]?(?:'(?:[^'\n]|(?<=\w)'(?=\w))*'?|"[^"\n]*"?))""",
            r"(?P<word>[-+/~]?\w(?:[\w.@/\\:+'-]*\w)?)",
        )
    )
)
_ABOUT_SHAPES = re.compile(
    r"(?i)shape|\bn?dim|\bsizes?\b|\brank|\baxis|\baxes|length|\bdepth|argument|element|version|\bline\b|\bcolumn"
    r"|\bbatch|\binput|\boutput|\bunpack|\bfield|\brecord|\blayers?\b|\bexit|\bcode\b"
)
# Each `_BEFORE_X` matches the text that stands before an X.
_BEFORE_RANGE = re.compile(r"(?i)(?:range|\bin|between|within|bounds|interval)(?: of)?:? $")
_BEFORE_VALUE = re.compile(
    r"(?i)(?:(?:\bvalues?|labels?|\bindex|\bkey)(?: of| is)?[:= (]+|numpy=|(?:Tensor|array)\(\s*|\] = )$"
)
# Keras lists the arguments of a layer's call so.
_BEFORE_ARGUMENT = re.compile(r"• \w+=$")
# These are followed by a value without quotes, up to the end of the line.
_BEFORE_TEXT = re.compile(
    r"(?i)(?:string|float|double|int\d+|number|values?|key|data): (?!\s|[\[(<'\"]|tf\.Tensor)[^\n]*?(?= \[Op:|\n|$)"
)
_BEFORE_NAME = re.compile(
    r"(?i)(?:attribute|named|import name|from|module|argument|layer|class|function|operation|node|registered"
    r"|type|dtype|policy|for|^name|: name)[:=]? $"
)
_AFTER_NAME = re.compile(r" (?:object|Op|OpKernel|is not defined)\b")
_BEFORE_KEYWORDS = re.compile(r"(?i)argument[^\n:]{0,40}: $")
# The words and numbers in a name such as Conv2DBackprop or dense_1.
_PIECE = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W_]|@")


def without_source(text: str) -> str:
    return _QUOTED_SOURCE.sub(r"\1", _AFTER_CUT.sub("<values>", text))


def without_values(original: str) -> str:
    text = _BEFORE_TEXT.sub(lambda match: f"{match[0].partition(': ')[0]}: {VALUE}", without_source(original))
    parts, position = [], 0
    while match := _TOKEN.search(text, position):
        end = _closing(text, match.start()) if match["opening"] else match.end()
        before = text[max(match.start() - _BEFORE, 0) : match.start()].rpartition("\n")[2]
        after = text[end : end + _AFTER].partition("\n")[0]
        parts += [text[position : match.start()], _kept(match.lastgroup, text[match.start() : end], before, after)]
        position = end
    kept = re.sub(rf"{VALUE}(?:[ ,]+{VALUE})+", VALUE, "".join(parts) + text[position:])
    # A ticket's report is made from this text, and must come to the same findings.
    known = identify(original, level=LogLevel.NONE)
    if known and identify(kept, level=LogLevel.NONE) != known:
        return f"({next(phrase for phrase in known.phrases if phrase in original)}) {kept}"
    return kept


def _kept(kind: str | None, token: str, before: str, after: str) -> str:
    if kind == "own":
        return token
    if kind == "sizes":
        is_range = token.count(",") == 1 and _BEFORE_RANGE.search(before)
        is_index = token.startswith("[") and before[-1:].isalnum()
        return token if is_range or is_index or _is_about_shapes(before, after) else VALUES
    if kind == "opening":
        if _BEFORE_KEYWORDS.search(before) and (names := re.findall(r"(?:^.|, )('[a-z_]+')(?=[,:\]])", token)):
            return f"[{', '.join(names)}]"
        return token if re.fullmatch(r"\[(?:DT_\w+(?:, )?)*\]|\{\}", token) else VALUES
    if kind == "quoted":
        is_name = re.fullmatch(rf"(['\"]){_NAME}\1", token) and (
            _BEFORE_NAME.search(before) or _AFTER_NAME.match(after)
        )
        return token if is_name and (not before.endswith(("for ", "from ")) or _is_the_librarys(token)) else VALUE
    if re.fullmatch(r"-?\d+|\d+(?:\.\d+){1,3}", token):
        is_version = "." not in token or "version" in before.lower()
        return token if is_version and _is_about_shapes(before, after) else VALUE
    is_argument = _BEFORE_ARGUMENT.search(before) and token not in ("None", "True", "False", "tf.Tensor")
    return token if _is_the_librarys(token) and not is_argument else VALUE


def _is_about_shapes(before: str, after: str) -> bool:
    if _BEFORE_VALUE.search(before) or _BEFORE_ARGUMENT.search(before):
        return False
    # Only the number's own sentence counts.
    return bool(_ABOUT_SHAPES.search(before.rpartition(". ")[2]) or _ABOUT_SHAPES.search(after.partition(". ")[0]))


def _is_the_librarys(token: str) -> bool:
    pieces = _PIECE.findall(token)
    words = [piece.lower() for piece in pieces if not piece.isdigit()]
    if not words or (token[0].isdigit() and not re.fullmatch(r"\d-?[Dd]|\d(?:st|nd|rd|th)", token)):
        return False
    return set(words) <= _library_words() and all(
        len(piece) <= _MAX_INDEX_DIGITS for piece in pieces if piece.isdigit()
    )


def _closing(text: str, start: int) -> int:
    """The end of the brackets that open here, or of the text if they never close."""
    depth = 0
    for match in re.compile(r"""'[^'\n]*'|"[^"\n]*"|[\[\]{}]""").finditer(text, start):
        depth += (match[0] in "[{") - (match[0] in "]}")
        if not depth:
            return match.end()
    return len(text)


@cache
def _library_words() -> frozenset[str]:
    """scripts/library_words.py makes the list."""
    return frozenset(files(__package__).joinpath("library_words.txt").read_text("ascii").split())
