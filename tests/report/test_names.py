"""Names that look like markup stay text."""

import io
import re

from markdown_it import MarkdownIt
from PIL import Image
from rich.console import Console

from woe_lib.report.charts import main_chart_png
from woe_lib.report.markdown import findings_markdown, summary_markdown
from woe_lib.report.terminal import print_summary

NAME, EXPLAINER = "</title><script>alert(3)</script>", "[red]$\\frac$ 説明"
HYPOTHESES = ("<video>|*x*", "[link](http://a.test)")


def test_in_the_page(odd, opened):
    page = opened(odd.html())
    assert page.locator("script, img, iframe, object, embed, video").count() == 0
    assert NAME in page.title()
    text = page.locator("main").text_content()
    columns = ("<script>alert(1)</script>", "$x_1$ [bold]", "年齢 {{ 7 * 7 }}", "<embed>")
    cells = ("<object>0", "</td><iframe>", "\\x1b[31m")
    for name in (NAME, EXPLAINER, *HYPOTHESES, *columns, *cells):
        assert name in text


def test_in_the_terminal(odd):
    console = Console(file=io.StringIO(), width=120, force_terminal=True)
    print_summary(odd.results(), console)
    text = re.sub(r"\x1b\[[\d;]*m", "", console.file.getvalue())
    for name in (NAME, EXPLAINER, *HYPOTHESES):
        assert name in text


def test_in_markdown(odd):
    results = odd.results()
    both = f"{summary_markdown(results)}\n{findings_markdown(results)}"
    tokens = MarkdownIt().enable("table").parse(both)
    inline = [child for token in tokens for child in token.children or ()]
    assert {child.type for child in inline} == {
        "text",
        "code_inline",
        "strong_open",
        "strong_close",
    }
    text = "".join(child.content for child in inline)
    for name in (NAME, EXPLAINER, *HYPOTHESES):
        assert name in text


def test_in_the_chart(odd):
    # Read as mathematics, `$\frac$` would be a syntax error.
    assert Image.open(io.BytesIO(main_chart_png(odd.results()))).format == "PNG"
