"""Formats that people write as text: plain text, Markdown, HTML, notebooks and subtitles."""
