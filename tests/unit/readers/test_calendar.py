import pytest


def calendar(*events, head=""):
    body = "".join(f"BEGIN:VEVENT\n{event}\nEND:VEVENT\n" for event in events)
    return f"BEGIN:VCALENDAR\n{head}{body}END:VCALENDAR\n".replace("\n", "\r\n")


def test_an_event_gives_its_facts_under_its_summary(read):
    event = (
        'SUMMARY:Budget\nDTSTART;TZID="W. Europe Standard Time":20240305T140000\nDURATION:PT1H30M\n'
        'LOCATION:Room 12\\, sec\n ond floor\nORGANIZER;CN="Ng: Zoë":MAILTO:zoe@example.com\n'
        "ATTENDEE;PARTSTAT=DECLINED:mailto:bo@example.com\nDESCRIPTION:Bring figures.\\nBe early.\n"
        "BEGIN:VALARM\nDESCRIPTION:Reminder\nEND:VALARM"
    )
    zone = "BEGIN:VTIMEZONE\nBEGIN:STANDARD\nDTSTART:16010101T030000\nEND:STANDARD\nEND:VTIMEZONE\n"
    result = read(calendar(event, head=zone), "a.ics")
    assert result.texts == [
        "Budget",
        "Start: 2024-03-05 14:00 W. Europe Standard Time",
        "Duration: 1 hour 30 minutes",
        "Location: Room 12, second floor",
        "Organiser: Ng: Zoë <zoe@example.com>",
        "Attendees: bo@example.com (declined)",
        "Bring figures.",
        "Be early.",
    ]
    assert {block.headings for block in result.blocks} == {("Budget",)}


def test_an_event_of_whole_days_ends_on_its_last_day(read):
    event = "DTSTART;VALUE=DATE:20240227\nDTEND;VALUE=DATE:20240301"
    assert read(calendar(event), "a.ics").texts == ["Start: 2024-02-27", "End: 2024-02-29"]


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ("FREQ=WEEKLY;INTERVAL=2;BYDAY=MO,TH;COUNT=10", "every 2 weeks, on Monday and Thursday, 10 times"),
        ("FREQ=MONTHLY;BYDAY=-1FR;UNTIL=20241231", "every month, on the last Friday, until 2024-12-31"),
        ("FREQ=YEARLY;BYWEEKNO=20", "every year, BYWEEKNO=20"),
    ],
)
def test_a_recurrence_is_given_in_words(read, rule, words):
    assert read(calendar(f"RRULE:{rule}"), "a.ics").texts == [f"Repeats: {words}"]


def test_a_cancellation_says_so(read):
    assert read(calendar("SUMMARY:Budget", head="METHOD:CANCEL\n"), "a.ics").texts[1] == "Status: cancelled"


def test_an_event_without_a_summary_is_not_under_the_one_before(read):
    assert read(calendar("SUMMARY:Budget", "LOCATION:Yard"), "a.ics").blocks[-1].headings == ()


def test_a_fold_may_part_the_bytes_of_a_character(read):
    data = calendar("SUMMARY:Café").encode().replace(b"\xa9", b"\r\n \xa9")
    result = read(data, "a.ics")
    assert (result.texts, result.warnings) == (["Café"], [])


def test_an_event_that_is_cut_short_is_a_warning(read):
    result = read(calendar("SUMMARY:One", "SUMMARY:Two\nLOCATION:Room 12").partition("2")[0], "a.ics")
    assert (result.texts, result.warnings) == (["One"], ["corrupt"])
