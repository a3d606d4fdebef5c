"""What text in any language may hold beside its words: URLs, and characters that do not show."""

import regex

#: Zero-width spaces and joiners, soft hyphens, direction marks, variation selectors, the BOM.
INVISIBLE = r"\p{Default_Ignorable_Code_Point}"
#: Joiners, selectors and tags are part of the spelling of emoji and of some scripts.
_IDLE = regex.compile(
    rf"""(?<=^|[\p{{Han}}\p{{Latin}}\p{{P}}]) {INVISIBLE}+
    | (?![\u200c\u200d\p{{M}}\U000e0020-\U000e007f]) {INVISIBLE}""",
    regex.VERBOSE,
)

_START = r"(?i:(?:https?|ftp)://|www\.)"
_NAME = rf"(?:(?!{_START})[\p{{L}}\p{{N}}\p{{M}}_%+·-]|\([\p{{L}}\p{{N}}_]{{1,20}}\))"
#: For `regex.VERBOSE`. Chinese prose goes on after a URL with no space, so characters of such a
#: script are part of one only where its syntax calls for a name, or goes on after them.
URL = rf"""
    {_START} (?>
        # A host.
        (?<={_START}) {_NAME}{{1,63}}+ (?:\.{_NAME}{{1,63}}+(?=\.)){{0,4}}
        (?:\.(?:中[国國]|公司|网[络址]|網絡|香港|台[湾灣])|(?=\.[a-z]))
        # A folder, a file or a value, with more of the URL after it.
      | (?<=[/=\#]) {_NAME}{{1,100}}+
        (?= / | [?&]\w{{1,30}}= | \#\w | \.[a-z][a-z0-9]{{1,4}}(?![A-Za-z0-9@.]) )
        # An article's title, a value or an anchor.
      | (?<=/(?:wiki|item|tags?|zh-(?:cn|tw|hk|han[st]))/ | [?&]\w{{1,30}}= | [\w/]\#)
        (?=(?:(?<=/)\d{{1,4}})?\p{{Lo}}) {_NAME}{{1,30}}+ (?!{_NAME})
        # The last name of a path, if a space or a bracket shows where it ends.
      | (?<=[^/]/) (?=\p{{Lo}}) {_NAME}{{1,30}}+ (?=[\s\p{{Pe}}\p{{Pf}}>"]|$)
      | [!-~\p{{Lu}}\p{{Ll}}\p{{M}}]
    )+
    # Punctuation at the end is the sentence's, unless it closes a bracket of the URL's own.
    (?<=[\p{{L}}\p{{N}}\p{{M}}/=\#_] | \([\p{{L}}\p{{N}}_]{{1,20}}\))
"""
_URL_START = regex.compile(_START)


def visible(word: str) -> str:
    """A word without the invisible characters that mean nothing in it, unless it has no others."""
    return word if word.isalnum() else _IDLE.sub("", word) or word


def is_url(word: str) -> bool:
    return bool(_URL_START.match(word))
