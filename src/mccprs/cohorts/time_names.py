"""Tell a follow-up time from its column's name, and which event it runs to."""

import re
from collections.abc import Iterable

UNITS = r"time|t|years?|yrs?|months?|mos?|weeks?|wks?|days?"
# These are a time even without a unit.
FOLLOW_UP = r"follow ?up|fup?|futime|survtime|stime|surv|survival|tte|lenfol|person ?(years|time)"
# These say that a column is a status, and not of what.
STATUS_WORDS = r"status|fustat|event|outcome|observed|incident|ind|flag|any"
DEATH = r"(all cause )?(death|died|dead|dth|deceased|mortality|mortstat|vital|os)"


def _words(name: str) -> list[str]:
    """`TimeToMI`, `time2mi` and `time.to.mi` are the same three words."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name.rpartition(":")[2]).casefold()
    spaced = re.sub(r"(time|years|months|days)(2|to(?!t))(?=[a-z])", r"\1 to ", spaced)
    return re.findall(r"[^\W_]+", spaced)


def event_name(name: str) -> str:
    """What a status column is about: "mi" for `incident_MI`, "death" for `died`, and "" for `status`."""
    event = " ".join(word for word in _words(name) if not re.fullmatch(STATUS_WORDS, word))
    return "death" if re.fullmatch(DEATH, event) else event


def named_units(names: Iterable[str]) -> set[str]:
    """The initials of the units that these columns' names give."""
    words = (word for name in names for word in _words(name))
    return {word[0] for word in words if re.fullmatch(UNITS, word)} - {"t"}


def runs_to(name: str, outcomes: Iterable[str]) -> str | None:
    """The `event_name` of what a follow-up time runs to, "" if it does not say, and None if it is no such time.

    A unit beside any other word, as in `sleep_time` or `years_since_diagnosis`, is not enough.
    """
    whole = " ".join(_words(name))
    rest, follow_ups = re.subn(rf"\b({FOLLOW_UP})\b", "", whole)
    rest, units = re.subn(rf"\b({UNITS})\b|^time|time$", "", rest)
    rest = re.sub(r"\b(to|until|in|of|length|duration|censor\w*|last)\b", "", rest)
    event = event_name(rest)
    if re.search(rf"\b({UNITS}) (to|until) |\btte\b", whole) or (follow_ups and units):
        return event
    if not event:
        return "" if follow_ups or (units and re.search("time|event|censor", whole)) else None
    known = {"death", "pfs", "dfs", "rfs", *map(event_name, outcomes)}
    return event if (units or follow_ups) and event in known else None
