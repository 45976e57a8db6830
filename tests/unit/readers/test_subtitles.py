import pytest

from dropdex.readers.formats.text import subtitles


def cues(*texts, gap=0):
    """A WebVTT file with a cue of two seconds for each text."""
    starts = range(0, 60, 2 + gap)
    timed = (f"00:{at:02}.000 --> 00:{at + 2:02}.000 line:90%\n{text}" for at, text in zip(starts, texts))  # noqa: B905
    return "WEBVTT\nKind: captions\n\n" + "\n\n".join(timed)


@pytest.mark.parametrize("name", ["a.srt", "a.txt", "a.csv", "transcript"])
@pytest.mark.parametrize("between", ["\r\n\r\n", "\n"])
def test_subrip_gives_only_its_speech(read, name, between):
    first = "1\n00:00:01,000 --> 00:00:02,500\n{\\an8}<i>The gate code is</i>"
    text = f"{first}{between}2\n00:00:03,000 --> 00:00:04,000\n4471\n"
    assert read(text, name).texts == ["The gate code is 4471"]


def test_ids_notes_and_styles_are_left_out(read):
    text = "WEBVTT - talk\n\nSTYLE\n::cue { color: red }\n\nNOTE check\nlater\n\n"
    text += "intro/1-0\n00:01.000 --> 00:02.000\nSalt &amp; <c.loud>pepper</c>\n\nend\n00:02.000 --> 00:03.000\nnow."
    assert read(text, "a.vtt").texts == ["Salt & pepper now."]


@pytest.mark.parametrize("form", ["<v {}>{}</v>", "<v.loud {}>{}", "{}: {}", ">> {}: {}"])
def test_a_speakers_cues_are_one_paragraph(read, form):
    said = [("Ola Berg", "We ship"), ("Ola Berg", "on Friday."), ("Tam", "Good.")]
    assert read(cues(*(form.format(*pair) for pair in said)), "a.vtt").texts == [
        "Ola Berg: We ship on Friday.",
        "Tam: Good.",
    ]


def test_a_sentence_with_no_name_is_not_given_to_the_last_speaker(read):
    text = cues("OLA: Ready?\nThen go.", "Not yet.").replace(" ", "\xa0")
    assert read(text, "a.vtt").texts == ["OLA: Ready? Then go.", "Not yet."]


def test_every_part_of_a_long_turn_names_its_speaker(read):
    texts = read(
        cues(*(f"<v Ola>Point {n} needs a good deal more thought." for n in range(25))), "a.vtt"
    ).texts
    assert len(texts) > 2
    assert all(text.startswith("Ola: Point") for text in texts)


@pytest.mark.parametrize(
    "texts",
    [
        (" \noil<00:00:01.000><c> the</c>", "oil the\n ", "oil the\nchain", "chain\nweekly"),
        ("oil", "oil the", "oil the chain", "oil the chain\nweekly"),
    ],
    ids=["lines", "words"],
)
def test_rolling_captions_are_not_repeated(read, texts):
    assert read(cues(*texts), "a.vtt").texts == ["oil the chain weekly"]


def test_words_said_again_after_a_pause_are_kept(read):
    assert read(cues("Pull.", "Pull.", gap=1), "a.vtt").texts == ["Pull. Pull."]


def test_a_log_with_arrows_is_not_subtitles():
    assert not subtitles.is_subtitles("09:00 --> 10:30 Planning\n10:30 --> 11:00 Coffee\n")
