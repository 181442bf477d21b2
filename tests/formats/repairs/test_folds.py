import pytest

from sitecomb import Page
from tests.support.markdown import URL, markdown


@pytest.mark.parametrize("hidden", ["hidden", 'style="color:red; display: none"', "hidden aria-hidden=true"])
def test_a_question_keeps_its_answer(hidden):
    question = "<h2><button aria-expanded=false aria-controls=a1>When do you sail?</button></h2>"
    page = Page(f"<main>{question}<div id=a1 {hidden}>At dawn.</div></main>", URL)
    assert page.markdown == "## When do you sail?\n\nAt dawn."


@pytest.mark.parametrize(
    ("html", "title"),
    [
        ("<button aria-expanded=false>Times</button><div hidden>At dawn.</div>", "Times"),
        ("<div><button data-target='#a'>Times</button></div><div id=a hidden>At dawn.</div>", "Times"),
        ("<p onclick=\"show('a')\">Times</p><div hidden><div id=a>At dawn.</div></div>", "Times"),
        ("<div>When? <i>+</i></div><div hidden>At dawn.</div>", "When? *+*"),
        ("<button>When?</button><div class=panel>At dawn.</div>", "When?"),
        ("<dl><dt>Times<dd hidden>At dawn.</dl>", "**Times**"),
        ("<details><summary>Times</summary>At dawn.</details>", "**Times**"),
    ],
)
def test_what_a_control_unfolds_is_content(html, title):
    assert markdown(html) == f"{title}\n\nAt dawn."


@pytest.mark.parametrize(
    "html",
    [
        "<div hidden>Unseen</div>",
        "<button>Copy</button><span hidden>Unseen</span>",
        "<button aria-controls=a aria-haspopup=true></button><div id=a hidden>Unseen</div>",
        "<button aria-controls=a></button><div id=a class=modal hidden>Unseen</div>",
        "<nav><button aria-controls=a></button></nav><div id=a hidden>Unseen</div>",
    ],
)
def test_menus_dialogs_and_messages_stay_hidden(html):
    assert markdown(f"<p>Shown</p>{html}") == "Shown"


TABS = {
    "by id": """<div role=tablist><button role=tab aria-controls=b>One</button>
        <button role=tab aria-controls=a>Two</button></div><div id=b>First</div><div id=a hidden>Second</div>""",
    "by order": """<ul role=tablist><li role=tab>One<li role=tab>Two</ul>
        <div><div role=tabpanel>First</div><div role=tabpanel hidden>Second</div></div>""",
    "links": """<ul><li><a data-toggle=tab href=#a>One</a><li><a data-toggle=tab href=#b>Two</a></ul>
        <div id=a>First</div><div id=b>Second</div>""",
    "radio buttons": """<input type=radio id=tab1><input type=radio id=tab2>
        <div><label for=tab1>One</label><label for=tab2>Two</label></div>
        <div><div>First</div><div>Second</div></div>""",
    "radio buttons in turn": """<input type=radio id=tab1><label for=tab1>One</label><div>First</div>
        <input type=radio id=tab2><label for=tab2>Two</label><div>Second</div>""",
}


@pytest.mark.parametrize("html", TABS.values(), ids=TABS)
def test_each_tab_stands_under_its_label(html):
    assert markdown(html) == "**One**\n\nFirst\n\n**Two**\n\nSecond"


def test_a_tab_that_holds_its_own_panel_is_an_accordion():
    item = "<div role=tab id=t><h2>Times</h2><div role=tabpanel aria-labelledby=t><p>At dawn.</p></div></div>"
    assert markdown(f"<h1>Boats</h1><div role=tablist>{item}</div>") == "# Boats\n\n## Times\n\nAt dawn."


def test_a_panel_is_known_by_its_usual_class():
    assert markdown("<h1>Boats</h1><div class=tab-pane style=display:none>At dawn.</div>") == "# Boats\n\nAt dawn."
