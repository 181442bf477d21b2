import pytest

from sitecomb import Page
from tests.support.markdown import URL, markdown, text

HALF = "<mfrac><mn>1</mn><mn>2</mn></mfrac>"
ANNOTATED = "<math><semantics><mi>r</mi><annotation encoding=application/x-tex>r_1^*</annotation></semantics></math>"


@pytest.mark.parametrize("convert", [markdown, text])
@pytest.mark.parametrize(
    ("html", "tex"),
    [
        (f"<math>{HALF}</math>", r"$\frac{1}{2}$"),
        ("<math><msup><mn>10</mn><mn>3</mn></msup><mn>2</mn></math>", "$10^3 2$"),
        ('<script type="math/tex">r^2</script>', "$r^2$"),
        ('<span class=MathJax_Preview>r2</span><script type="math/tex; mode=display">r^2 % area\n</script>', "$$r^2$$"),
        (f"<span><span>{ANNOTATED}</span><span aria-hidden=true>r1*</span></span>", "$r_1^*$"),
        (f"<span><span style='display:none'>{ANNOTATED}</span><img src=r.svg alt='r_1^*'></span>", "$r_1^*$"),
        (r"<span class=math>\(a_1\)</span>", "$a_1$"),
        (r"<div class=math>\begin{gather}a \\[2pt] b\end{gather}</div>", r"$$\begin{gather}a \\[2pt] b\end{gather}$$"),
        (r"<script src=/mathjax.js></script><p>So \(a_1\) and \(b_2\).", "So $a_1$ and $b_2$."),
    ],
)
def test_a_formula_is_written_once_as_tex(convert, html, tex):
    assert convert(html) == tex


@pytest.mark.parametrize(
    ("mathml", "tex"),
    [
        ("<msqrt><mi>x</mi><mo>+</mo><mn>1</mn></msqrt>", r"\sqrt{x+1}"),
        ("<mroot><mn>8</mn><mn>3</mn></mroot>", r"\sqrt[3]{8}"),
        ("<msup><mfenced><mi>a</mi><mi>b</mi></mfenced><mn>12</mn></msup>", "{(a,b)}^{12}"),
        ("<munderover><mo>∑</mo><mn>1</mn><mi>n</mi></munderover>", "∑_1^n"),
        ("<mover><mi>x</mi><mo>¯</mo></mover>", r"\overline{x}"),
        ("<mi>sin</mi><mo>&af;</mo><mi>x</mi><mtext> in %</mtext>", r"\sin x\text{ in \%}"),
        ("<mmultiscripts><mi>C</mi><mprescripts/><mn>6</mn><mn>14</mn></mmultiscripts>", "{}_6^{14}C"),
        ("<mfrac linethickness=0><mn>5</mn><mn>2</mn></mfrac>", r"{5 \atop 2}"),
        (
            "<mtable><mtr><mtd>1</mtd><mtd>2</mtd></mtr><mtr><mtd>3</mtd></mtr></mtable>",
            r"\begin{matrix} 1 & 2 \\ 3 \end{matrix}",
        ),
        ("<mrow>" * 400 + "<mn>1</mn><mn>2</mn>", "1 2"),
    ],
    ids=lambda value: value[:20],
)
def test_mathml_keeps_its_meaning(mathml, tex):
    assert markdown(f"<math>{mathml}</math>") == f"${tex}$"


def test_marks_are_plain_text_on_a_page_that_typesets_nothing():
    assert text(r"<p>Match \(a\)") == r"Match \(a\)"


def test_a_formula_cannot_hold_a_tag_or_a_link():
    assert markdown('<script type="math/tex"><img src=x>[a](b)</script>') == "$< img src=x>[a] (b)$"


def test_an_elements_text_has_its_formulas():
    assert Page(f"<p>Add <math>{HALF}</math>", URL).css_first("p").text == r"Add $\frac{1}{2}$"
