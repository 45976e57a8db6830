import pytest

from dropdex.model.content.blocks import Link, Properties


def test_the_title_and_meta_tags_become_properties(read):
    page = """<title>Bikes</title><meta name="viewport" content="width=1"><meta name="author" content="Ola">
        <meta property="article:published_time" content="2025-03-04T10:00"><p>Text<svg><title>Icon</title></svg>"""
    metadata = (("author", "Ola"), ("article:published_time", "2025-03-04T10:00"))
    assert read(page, "a.html").document.properties == Properties("Bikes", "2025-03-04", metadata)


def test_a_block_keeps_the_links_that_lead_elsewhere(read):
    page = (
        '<p>Use <a href="/f">the <b>form</b></a>, <a href="#top">up</a> or <a href="javascript:go()">go</a>.'
    )
    assert read(page, "a.html").blocks[0].links == (Link("the form", "/f"),)


@pytest.mark.parametrize(
    ("done", "open"),
    [
        ('<li><input type="checkbox" checked> {}</li>', '<li><input type="checkbox"> {}</li>'),
        (
            '<li><div class="checkbox checkbox-on"></div>{}</li>',
            '<li><div class="checkbox-off"></div>{}</li>',
        ),
        ('<li class="checked" data-inline-task-id="1">{}</li>', '<li data-inline-task-id="2">{}</li>'),
        ('<li data-checked="true"><p>{}</p></li>', '<li aria-checked="false"><p>{}</p></li>'),
        (
            "<ac:task><ac:task-id>1</ac:task-id><ac:task-status>complete</ac:task-status>{}</ac:task>",
            "<ac:task><ac:task-status>incomplete</ac:task-status><ac:task-body>{}</ac:task-body></ac:task>",
        ),
    ],
)
def test_a_task_shows_whether_it_is_done(read, done, open):
    assert read(f"<ul>{done.format('Pack')}{open.format('Post')}</ul>", "a.html").texts == [
        "[x] Pack",
        "[ ] Post",
    ]


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ('<div><input type="checkbox"></div><p>Text', ["Text"]),
        ('<p><span class="tag">On hold</span><span class="tag">HR</span>', ["On hold, HR"]),
        (
            "<style>.k{display:inline-block;margin:2px}</style><p><i class=k>HR</i><i class=k>IT</i>",
            ["HR IT"],
        ),
        ("<style>.k{color:red}</style><p><i class=k>W</i><i class=k>ord</i>", ["Word"]),
        ("<style>.c{text-decoration:line-through}</style><p><span class=c>Mon</span> Tue", ["~~Mon~~ Tue"]),
        ('<p style="text-decoration: line-through">Q &amp; <b>A</b>', ["~~Q & A~~"]),
        ("<del><p>One</p><p>Two</p></del><p>Three", ["~~One~~", "~~Two~~", "Three"]),
        ("<ul><li>a<ul><li>b<ol><li>c</ol></ul><li>d</ul>", ["a", "  - b", "    1. c", "d"]),
        (
            '<ac:structured-macro ac:name="code"><ac:parameter ac:name="language">sh</ac:parameter>'
            "<ac:plain-text-body><![CDATA[a <b> && c\n  d]]></ac:plain-text-body></ac:structured-macro>",
            ["a <b> && c", "  d"],
        ),
        (
            '<p>See <ac:link><ri:page ri:content-title="Pay" /></ac:link> by <time datetime="2025-03-04" /> or '
            '<ac:link><ri:page ri:content-title="X" /><ac:link-body>this</ac:link-body></ac:link>.',
            ["See Pay by 2025-03-04 or this."],
        ),
    ],
)
def test_an_export_reads_as_it_is_shown(read, page, expected):
    assert read(page, "a.html").texts == expected


def test_code_in_cdata_may_be_longer_than_a_batch(read):
    assert read("<pre><![CDATA[" + "a <b> c\n" * 40_000 + "]]></pre>", "a.html").texts == ["a <b> c"] * 40_000
