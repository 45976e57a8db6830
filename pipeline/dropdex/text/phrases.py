"""Formats counts and lists for messages."""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(paths: list[str] | tuple[str, ...], count: int, shown: int = 5) -> str:
    more = count - len(paths[:shown])
    return ", ".join(paths[:shown]) + (f" and {more:,} more" if more else "")


def duration(seconds: float) -> str:
    minutes = round(seconds / 60)
    if seconds < 59.5:
        return f"{max(seconds, 1):.0f} s"
    if minutes >= 48 * 60:
        return f"{minutes // 1440:,} days"
    return f"{minutes} min" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"
