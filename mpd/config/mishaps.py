"""What saving or pasting did to a file, where its parser would only say that it is malformed."""

import re


def remedy(text: str, line: int) -> str:
    """Empty if there is no sign of a mishap at that line, or at the one before it."""
    near = _near(text, line)
    if not text.strip("\ufeff \t\r\n"):
        return "fill it in, since it is empty"
    if re.search(r"(?m)^\ufeff?```", near):
        return "remove the Markdown fence around it"
    if re.search(r"\r(?!\n|\Z)", near):
        return "save it with LF or CRLF line ends"
    if odd := re.search("[\u2018\u2019\u201c\u201d\u00a0\u200b\u3000]", near):
        return f"replace the character U+{ord(odd[0]):04X} with a plain quote or space"
    return ""


def json_remedy(text: str, line: int) -> str:
    near = _near(text, line)
    # Python 3.13 points at the comma, and earlier ones at the bracket after it.
    if any(re.search(r",\s*+[]}]", lines) for lines in (near, _near(text, line + 1))):
        return "remove the comma after the last item"
    return "remove the comment" if re.search(r"(?m)(?:^|\s)(?://|/\*|#)", near) else remedy(text, line)


def _near(text: str, line: int) -> str:
    return "\n".join(text.split("\n")[max(line - 2, 0) : line])
