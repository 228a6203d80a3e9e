"""Answers as the console shows them."""

import pytest

from skilldeck.serve.console.answers import as_html


@pytest.mark.parametrize(
    "text",
    [
        "<script>alert(1)</script><img src=x onerror=alert(1)>",
        "[a](javascript:alert(1))",
        "[a](JaVaScRiPt&#58;alert(1))",
        "<javascript:alert(1)>",
        "[a](data:text/html,x) ![a](data:image/png;base64,AAAA)",
        "[a](/v1/tokens) [a](//example.com) [a](signin)",
    ],
)
def test_markup_and_links_that_are_not_to_the_web_stay_text(text):
    assert "<" not in as_html(text).removeprefix("<p>").removesuffix("</p>\n")


def test_an_image_is_a_link_and_is_not_loaded():
    html = as_html('![<b>"chart"](https://example.com/a.png?q="x)')
    assert html.startswith('<p><a href="https://example.com/a.png?q=%22x"')
    assert "<img" not in html and "<b>" not in html


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("**注意：**请保留包装", "<strong>注意：</strong>请保留包装"),
        ("共**¥20**元", "共<strong>¥20</strong>元"),
        ("138****1234 or 139****5678", "138****1234 or 139****5678"),
        ("2*3*4", "2*3*4"),
        ("张**，李**", "张**，李**"),
        ("密码是***，卡号是***。", "密码是***，卡号是***。"),
        ("[1]: https://example.com", "[1]: https://example.com"),
    ],
)
def test_chinese_bold_is_bold_and_no_character_of_a_figure_is_lost(text, shown):
    assert as_html(text) == f"<p>{shown}</p>\n"


def test_data_and_very_long_answers_are_shown_as_they_are():
    assert as_html('{"a":"*b*"}') == "<pre><code>{\n  &#34;a&#34;: &#34;*b*&#34;\n}</code></pre>"
    assert as_html("*<a>* " * 20_000).startswith('<p class="prose">*&lt;a&gt;* ')
