"""Compares a release's JSON with today's. Today's may have more fields."""

WORDING = {"message", "remedy", "verdict", "detail"}


def differences(old, new, *, varying=WORDING, growing=(), at=""):
    """One line for each old field that is gone or has another value.

    A field named in `varying` need only keep its type. A list named in `growing` may gain items.
    """
    options, field = {"varying": varying, "growing": growing}, at.rpartition(" > ")[2]
    if field == "date" and new is None:  # A hit no longer has its file's modification time.
        return []
    if field in varying:
        return [] if _type(old) is _type(new) else [f"{at}: {old!r} became {new!r}"]
    if isinstance(old, dict) and isinstance(new, dict):
        found = [f"{at} > {key} is gone" for key in old if key not in new]
        for key in (key for key in old if key in new):
            found += differences(old[key], new[key], **options, at=f"{at} > {key}")
        return found
    if isinstance(old, list) and isinstance(new, list):
        if field in growing:
            lost = [item for item in old if all(differences(item, other, **options) for other in new)]
            return [f"{at} lost {item!r}" for item in lost]
        if len(old) == len(new):
            return differences(dict(enumerate(old)), dict(enumerate(new)), **options, at=at)
    return [] if old == new and _type(old) is _type(new) else [f"{at}: {old!r} became {new!r}"]


def _type(value):
    return float if type(value) is int else type(value)  # JSON has one type of number.
