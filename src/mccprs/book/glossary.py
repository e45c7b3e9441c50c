"""The terms of book/glossary.md, and where a text first uses each."""

import re
from functools import cache

from mccprs._runtime.locations import PROJECT

PAGE = "book/glossary"

# Terms that are also everyday words count only in these phrases, or alone, as when set in italics.
# The others here have a second spelling, or are part of a longer name.
PHRASES = {
    "Call": r"(?:(?<=\b[Aa] )|(?<=\b[Tt]he )|(?<=\btheir )|(?<=\bfour ))calls?|^calls?$",
    "Confidence": r"[Cc]onfidence(?! (?:interval|limit|band|level))",
    "Context": r"(?:(?<=along a )|(?<=along the )|(?<=study.s ))context|^context$",
    "p-value": r"(?:(?<=onformal )|(?<=ondrian )|(?<=\btwo )|(?<=\bits )|(?<=smallest ))p-values?|^p-values?$",
    "Case": r"(?<!\bthat )(?<!\bthis )(?<!\bany )(?<!special )[Cc]ases?",
    "recall": r"[Rr]ecall(?! that)",
    "Exchangeable": r"[Ee]xchangeab(?:le|ility)",
    "Mondrian": r"Mondrian(?! cross-conformal prediction)",
    "Cross-conformal": r"(?<!Mondrian )[Cc]ross-conformal",
}


@cache
def definitions() -> dict[str, str]:
    """Each entry's definition, in MyST."""
    entries = re.findall(
        r"^(\w.*)\n((?:  .*\n)+)", (PROJECT / f"{PAGE}.md").read_text("utf-8"), re.M
    )
    return {entry: " ".join(text.split()) for entry, text in entries}


def _pattern(term: str) -> str:
    """An acronym keeps its case. Any other term may start in either, and may be a plural."""
    first, *others = words = re.split("[ -]", term)
    if first[1:].islower():
        words = [f"(?i:{first[0]}){re.escape(first[1:])}", *others]
    return PHRASES.get(term) or r"[\s-]".join(words) + "s?"


@cache
def _matcher() -> tuple[re.Pattern[str], list[str]]:
    """One group for each term, longest first, and the entry of each group. An entry may list several."""
    terms = {term: entry for entry in definitions() for term in re.split(", | and ", entry)}
    ordered = sorted(terms, key=len, reverse=True)
    groups = "|".join(f"({_pattern(term)})" for term in ordered)
    return re.compile(rf"(?<![\w-])(?:{groups})(?![\w-])"), [terms[term] for term in ordered]


def first_uses(text: str, seen: set[str]) -> list[tuple[str, int, int]]:
    """The entry, start and end of each term whose entry is not in `seen`, to which it is added.

    >>> first_uses("We call the AUROC low, and the AUROC decides the calls.", set())
    [('AUROC', 12, 17), ('Call', 49, 54)]
    """
    (matcher, entries), found = _matcher(), []
    for match in matcher.finditer(text):
        if (entry := entries[(match.lastindex or 0) - 1]) not in seen:
            seen.add(entry)
            found.append((entry, *match.span()))
    return found
