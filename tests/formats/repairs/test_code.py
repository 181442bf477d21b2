import pytest

from tests.support.markdown import markdown

CODE = "if a:\n    b(1)"
NUMBERED = {
    "one row": f"<table><tr><td><pre>1\n2</pre><td><pre>{CODE}\n</pre></table>",
    "inner table": f"<pre><code><table><tr><td class=gutter><pre>1\n2\n</pre><td><pre>{CODE}</pre></table></pre>",
    "a row for each line": """<table><tr><td data-line-number=1><td class=blob-code>if a:</tr>
        <tr><td data-line-number=2><td class=blob-code>    b(1)</tr></table>""",
    "a div for each line": """<table><tr><td class=gutter><div>1</div><div>2</div><td class=code><div>
        <div><code>if a:</code></div><div>&nbsp;&nbsp;&nbsp;&nbsp;<code>b(1)</code></div></div></table>""",
    "named spans": "<pre><span class=linenos> 9</span>if a:\n<span class=linenos>10</span>    b(1)</pre>",
    "unselectable": '<pre><span style="user-select:none">1</span>if a:\n<span aria-hidden=true>2</span>    b(1)</pre>',
    "a column beside it": f"<div><pre>{CODE}</pre><div><span>1</span><br><span>2</span><br></div></div>",
    "lines as spans": "<pre><code><span class=line>if a:</span><span class=line>    b(1)</span></code></pre>",
    "lines as divs": "<pre><div>if a:<br></div><div>    b(1)</div></pre>",
}


@pytest.mark.parametrize("html", NUMBERED.values(), ids=NUMBERED)
def test_a_block_keeps_its_lines_and_loses_their_numbers(html):
    assert markdown(html) == f"```\n{CODE}\n```"


@pytest.mark.parametrize(
    "html",
    [
        "<div class=language-bash><button></button><span>bash</span><pre><code>ls</code></pre></div>",
        "<div><div><span class=language-name>Bash</span><button>Copy</button></div><pre>ls</pre></div>",
        "<div class=highlight-bash><div class=highlight><pre>ls</pre></div></div>",
        "<pre data-language=bash><code class=hljs>ls</code></pre>",
        "<pre class='sourceCode bash'>ls</pre>",
    ],
)
def test_the_language_is_named_once_on_the_fence(html):
    assert markdown(html) == "```bash\nls\n```"


def test_a_file_name_stays_above_its_block():
    html = "<table><tr><th colspan=2>a.py<tr><td class=linenos><pre>1</pre><td><pre>x</pre></table>"
    assert markdown(html) == "a.py\n\n```\nx\n```"


def test_output_that_counts_is_no_gutter():
    assert markdown("<pre>echo 1\necho 2</pre><pre>1\n2</pre>").endswith("```\n1\n2\n```")


def test_a_table_of_numbered_steps_stays_a_table_whose_code_keeps_its_lines():
    html = "<table><tr><th>Step<th>Type<tr><td>1<td><pre>cd a\nmake</pre></table>"
    assert markdown(html).endswith("| 1 | `cd a`<br>`make` |")
