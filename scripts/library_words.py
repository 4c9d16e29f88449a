"""Lists the words that TensorFlow, Keras, NumPy and Python use in their errors. A ticket keeps only these.

python scripts/library_words.py > tfdoctor/ticket/library_words.txt
"""

import ast
import re
import sys
import sysconfig
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

PACKAGES = ("tensorflow", "keras", "numpy", "h5py")
# Native code holds other text too, so there a word must come in this many sentences.
MIN_NATIVE_SENTENCES = 3
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SENTENCE = re.compile(rb"(?<=\0)[ -~]{0,80}?[a-z]+ [a-z]+ [a-z]+[ -~]{0,200}(?=\0)")


def words(text: str) -> set[str]:
    return {word.lower() for word in _WORD.findall(text)}


def python_texts(path: Path, with_names: bool) -> Iterator[str]:
    """What a file raises, and the names that it defines, since those of ops and layers are made from them."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Raise):
            yield from (
                part.value for part in ast.walk(node) if isinstance(part, ast.Constant) and isinstance(part.value, str)
            )
        elif with_names and isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node.name


def main() -> None:
    installed, standard = Path(sysconfig.get_path("purelib")), Path(sysconfig.get_path("stdlib"))
    sources = [path for name in PACKAGES for path in (installed / name).rglob("*.py")]
    sources = [path for path in sources if not {"tests", "datasets", "include"} & set(path.parts)]
    found = {word for path in sources for text in python_texts(path, True) for word in words(text)}
    found |= {word for path in standard.glob("*.py") for text in python_texts(path, False) for word in words(text)}
    native = [*(installed / "tensorflow").glob("libtensorflow*"), *(installed / "numpy").rglob("_multiarray_umath*.so")]
    native += [Path(sys.executable), *standard.parent.glob("libpython3.*.so")]
    sentences = {match.decode() for path in native for match in _SENTENCE.findall(path.read_bytes())}
    counts = Counter(word for sentence in sentences for word in words(sentence))
    found |= {word for word, count in counts.items() if count >= MIN_NATIVE_SENTENCES}
    print("\n".join(sorted(found)))


if __name__ == "__main__":
    main()
