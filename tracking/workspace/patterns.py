"""What people type to find keys or lines: words, `layer*.weight`, or a regular expression.

RE2 runs it, in time that grows only with the text. So no expression can run away.
"""

import re
from typing import Any

from protocol import limits
from protocol.errors import InvalidParameter, shorten

_IS_EXPRESSION = re.compile(r"[$^+?\[\](){}|\\]|\.\*")
_MAX_MEMORY = 2 * 1024**2


class Pattern:
    """Text must hold each word, in any letter case, and none that starts with a dash.

    A word also matches as the expression that it spells. So does the whole, if a group or a class spans its spaces.
    """

    def __init__(self, typed: str) -> None:
        if len(typed) > limits.FILTER_PATTERN:
            raise InvalidParameter(f"A pattern holds at most {limits.FILTER_PATTERN:,} characters.")
        words = typed.split()
        try:
            self._wanted = [_compile(word) for word in words if not re.match("-[^-\\d]", word)]
            self._unwanted = [_compile(word[1:]) for word in words if re.match("-[^-\\d]", word)]
        except InvalidParameter:
            self._wanted, self._unwanted = [_compile(typed.strip())], []

    def matches(self, text: str) -> bool:
        encoded = text.encode(errors="replace")
        return self.may_be_in(encoded) and not any(each.search(encoded) for each in self._unwanted)

    def may_be_in(self, lines: bytes) -> bool:
        return all(each.search(lines) for each in self._wanted)


def is_pattern(text: str) -> bool:
    """Say whether the text has a wildcard or a sign of a regular expression, and so may stand for many keys."""
    return "*" in text or bool(_IS_EXPRESSION.search(text))


def compile_exact(expression: str) -> Any:
    """Return a regular expression as it is written, to search bytes with."""
    return _regular(limits.check_text("pattern", expression, limits.FILTER_PATTERN), expression, case_sensitive=True)


def _compile(word: str) -> Any:
    import re2

    literal = re2.escape(word)
    spelled = word if _IS_EXPRESSION.search(word) else literal.replace(r"\*", ".*")
    _regular(spelled, word)
    return _regular(f"(?m){literal}|(?:{spelled})", word)


def _regular(expression: str, typed: str, *, case_sensitive: bool = False) -> Any:
    import re2  # An idle server is spared it.

    options = re2.Options()
    options.case_sensitive, options.log_errors, options.never_capture = case_sensitive, False, True
    options.max_mem = _MAX_MEMORY
    try:
        return re2.compile(expression.encode(errors="replace"), options)
    except re2.error as error:
        [cause] = error.args
        reason = cause.decode(errors="replace") if isinstance(cause, bytes) else cause
        raise InvalidParameter(
            f"“{shorten(typed, 60)}” is no regular expression that can be used: {shorten(reason, 80)}. "
            "Put \\ before a sign to find the sign itself."
        ) from None
