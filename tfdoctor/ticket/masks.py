"""Masks what identifies a person or a machine in a piece of text, and what looks like a secret."""

import re
from collections import Counter
from collections.abc import Iterable

from ..recording.secrets import MIN_SECRET_LENGTH, SECRET_NAME

SECRET = "<secret>"
# These identify nobody, and masking them would make the report hard to read.
_COMMON_NAMES = frozenset((
    "root", "user", "admin", "localhost", "guest", "dev", "test", "app", "runner", "worker", "node", "server",
    "tensorflow", "keras", "python", "conda", "jupyter", "docker", "lib", "bin", "data", "model", "train",
    "gpu", "cpu", "cuda", "nvidia", "jetson", "intel", "linux", "ubuntu", "debian", "centos", "fedora", "rocky",
))  # fmt: skip
# A shorter name is masked only as a word of its own.
_DISTINCTIVE_LENGTH = 6

_HOME = re.compile(r"(?:/home|/Users|[A-Za-z]:[\\/]+Users)[\\/]+((?:[^\\/:'\"\n<>]{1,40}(?=[\\/]))|[^\\/:'\"\s<>,;]+)")
_LITERAL = r"""[rbfu]{0,2}(?:"{1,3}[^"\n]*"?|'{1,3}[^'\n]*'?)"""
# A bare value with a bracket in it is code, such as a call.
_VALUE = rf"""(?P<secret>{_LITERAL}|[^\s&'"(\[]+(?![^\s&'"]*[(\[]))"""
_NAME = rf"(?:{SECRET_NAME})[\w.-]{{0,40}}"
_SECRETS = [
    re.compile(pattern)
    for pattern in (
        r"(?s)(?P<secret>-----BEGIN [A-Z ]*PRIVATE KEY.*?(?:-----END [A-Z ]*-----|$))",
        r"""(?i)authorization['"]?\]? ?[:=,] ?f?['"]?(?:[a-z-]+ )?(?P<secret>[^\s'"]+)""",
        # In a connection string, a value ends only at the semicolon.
        r"""(?i); ?(?:pwd|password|\w*key)=(?P<secret>\{[^}\n]*\}|[^;'"\n]+)""",
        r"(?i)\b(?:Bearer|Basic) (?P<secret>[\w.~+/=-]{8,})",
        rf"""(?i){_NAME}(?:['"],|: ?[\w\[\]| ]{{1,30}}=) ?(?P<secret>{_LITERAL})""",
        rf"""(?i){_NAME}['"]?\]?\s{{0,4}}(?:=(?!=)|:(?![:\d]))\s{{0,4}}{_VALUE}""",
        rf"(?i)--[\w-]{{0,40}}{_NAME} {{1,4}}(?!-){_VALUE}",
        r"\b(?P<secret>(?:AKIA|ASIA)[A-Z0-9]{12,}|(?:gh[pousr]_|github_pat_|hf_|sk-|glpat-|xox[a-z]-|AIza|ya29\.|eyJ)[\w.-]{12,})",
        r"(?<![A-Za-z0-9])(?P<secret>[0-9a-fA-F]{32,}|(?=(?:[A-Za-z]*\d){4})(?=\d*[A-Za-z])[A-Za-z0-9]{24,})",
    )
]
_URL_CREDENTIALS = re.compile(r"(?<=://)(?P<secret>[^\s'\"@]{1,300}:[^\s'\"]{0,300}|[^\s/'\"]{1,300})(?=@[\w\[])")
_UUID = re.compile(r"\b(GPU|MIG)-(?:GPU-)?[0-9a-fA-F]{4,}[0-9a-fA-F-]*")
_HOST_NAME = r"[\w-]{1,63}(?:\.[\w-]{1,63}){1,8}"
_ADDRESS = re.compile(
    r"\b(?!127\.)\d{1,3}(?:\.\d{1,3}){3}(?=:\d)"
    r"|(?<![\w:])(?=[\da-fA-F:]*\d)(?:[\da-fA-F]{1,4}(?::[\da-fA-F]{1,4}){7}|[\da-fA-F]{4}(?::[\da-fA-F]{1,4}){0,5}::[\da-fA-F:]*)(?![\w:])"
    # A source file with a line number looks much the same.
    rf"|(?<![\w.-]){_HOST_NAME}(?<=[A-Za-z]{{2}})(?=:\d{{2,5}}\b)(?<!\.py)(?<!\.cc)(?<!\.cpp)(?<!\.pyx)(?<!\.ipynb)"
    rf"|(?:(?<=://)|(?<=>@))(?!(?:www\.)?(?:tensorflow\.org|keras\.io|github\.com|numpy\.org|127\.[\d.]+)(?![\w.-])){_HOST_NAME}"
)


class Masker:
    """`learn` from every text first: a secret that is named in one place may appear without its name in another."""

    def __init__(
        self, homes: Iterable[str], users: Iterable[str], hosts: Iterable[str], secrets: Iterable[str]
    ) -> None:
        self.counts: Counter[str] = Counter()
        self._homes = {home.rstrip("\\/") for home in homes if len(home.rstrip("\\/")) > 1}
        self._users = set(users)
        self._hosts = {host: f"host-{number}" for number, host in enumerate(dict.fromkeys(filter(None, hosts)), 1)}
        self._secrets = {secret for secret in secrets if len(secret) >= MIN_SECRET_LENGTH}
        self._literals: list[tuple[str, re.Pattern[str], str]] | None = None

    def learn(self, text: str) -> None:
        # A name may have a space in it, or the path may have ended at that space.
        self._users.update(user for name in _HOME.findall(text) for user in (name, name.partition(" ")[0]))
        for pattern in (_URL_CREDENTIALS, *_SECRETS):
            for match in pattern.finditer(text):
                secret = re.sub(r"""^[rbfu]{0,2}['"]+|['"]$""", "", match["secret"])
                secret = secret.partition(":")[2] or secret if pattern is _URL_CREDENTIALS else secret
                # A plain word after "token:" is more likely prose than a secret, and is masked only there.
                if len(secret) >= MIN_SECRET_LENGTH and (len(secret) > 12 or not secret.isalpha()):
                    self._secrets.add(secret)
        self._literals = None

    def host(self, name: str) -> str:
        if not name:
            return name
        self.counts["host names"] += 1
        return self._hosts.setdefault(name, f"host-{len(self._hosts) + 1}")

    def secret(self) -> str:
        self.counts["secrets"] += 1
        return SECRET

    def mask(self, text: str) -> str:
        text = self._replace("credentials in URLs", _URL_CREDENTIALS, SECRET, text)
        text = self._replace("GPU UUIDs", _UUID, r"\1-<uuid>", text)
        self._literals = self._literals or list(self._compile())
        for kind, pattern, replacement in self._literals:
            text = self._replace(kind, pattern, replacement, text)
        for pattern in _SECRETS:
            text = pattern.sub(self._mask_secret, text)
        return self._replace("host names", _ADDRESS, "<address>", text)

    def _mask_secret(self, match: re.Match[str]) -> str:
        start = match.start("secret") - match.start()
        return match[0] if match["secret"] == SECRET else match[0][:start] + self.secret()

    def _replace(self, kind: str, pattern: re.Pattern[str], replacement: str, text: str) -> str:
        text, times = pattern.subn(replacement, text)
        self.counts[kind] += times
        return text

    def _compile(self) -> Iterable[tuple[str, re.Pattern[str], str]]:
        if self._secrets:
            yield "secrets", re.compile("|".join(map(re.escape, sorted(self._secrets, key=len, reverse=True)))), SECRET
        for home in sorted(self._homes, key=len, reverse=True):
            yield "home folders", re.compile(rf"(?<![\w.]){re.escape(home)}(?![\w.-])"), "~"
        yield "home folders", _HOME, "~"
        names = dict.fromkeys(self._users, ("user names", "<user>"))
        for host, alias in self._hosts.items():
            names |= dict.fromkeys((host, host.partition(".")[0]), ("host names", alias))
        for name in sorted(names, key=len, reverse=True):
            if len(name) > 2 and name.lower() not in _COMMON_NAMES and not name.isdigit():
                kind, alias = names[name]
                # A user's name is often part of a file's; a host's is not.
                word = "a-z" if kind == "user names" else r"\w"
                edges = ("", "") if len(name) >= _DISTINCTIVE_LENGTH else (f"(?<![{word}<])", f"(?![{word}>])")
                yield kind, re.compile(re.escape(name).join(edges), re.I), alias
