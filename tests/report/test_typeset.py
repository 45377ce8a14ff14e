"""Typesetting keeps the meaning, and keeps users' text as text."""

import re
from collections import Counter
from xml.etree import ElementTree

import pytest

from riccati_verify.audit.catalogue import Catalogue
from riccati_verify.report.notation import split, to_latex
from riccati_verify.report.pages import markdown, markdown_with_formulas
from riccati_verify.report.paper import paper
from riccati_verify.report.typeset import as_plain_text, mathematics, with_formulas


@pytest.mark.parametrize(
    ("plain", "latex"),
    [
        ("u_t²", "u_{t}^{2}"),
        ("P^(1)", "P^{( 1 )}"),
        ("A^(t-1)", "A^{t - 1}"),
        ("ρ^(2(t-s))", "ρ^{2 ( t - s )}"),
        ("A_u^-t'", "A_{u}^{- t} ′"),
        ("B_tP", "B_{t} P"),
        ("O_F,t", "O_{F , t}"),
        ("p̄_u,*", r"\bar{p}_{u , *}"),
        ("P⁰∞", "P^{0}_{∞}"),
        ("x^2²", "{x^{2}}^{2}"),
        ("√log(4/δ)", r"\sqrt{\mathrm{log} ( 4 / δ )}"),
        ("√d_y/2", r"\sqrt{d_{y}} / 2"),
    ],
)
def test_a_script_stays_with_its_symbol(plain, latex):
    assert to_latex(plain) == latex


def test_names_and_prose_are_no_formulas():
    text = "A steady_state_cov, a thm6.dimension or (72) in Section A.2.2 isn't non-zero (i.i.d.)"
    assert split(text) == [(text, False)]


def test_the_library_sets_the_scripts():
    [scripts] = ElementTree.fromstring(mathematics("u_t²")).iter("msubsup")
    assert ["".join(part.itertext()) for part in scripts] == ["u", "t", "2"]


def test_no_letter_or_digit_of_a_claim_is_lost():
    def spelled(text):
        return Counter(re.findall("[A-Za-z0-9]", text))

    for declared in Catalogue().all.values():
        shown = "".join(ElementTree.fromstring(f"<p>{mathematics(declared.statement)}</p>").itertext())
        assert "\\" not in shown and spelled(declared.statement) <= spelled(shown), declared.id


def test_every_summary_is_typeset_and_every_symbol_is_used():
    summaries = [wording.summary for wording in paper().parts.values()]
    for source in [paper().conventions, *summaries, *(symbol.meaning for symbol in paper().symbols)]:
        assert not re.search(r"[\\$]|<code>", with_formulas(source) + as_plain_text(source)), source
    assert all(any(re.search(symbol.used, summary) for summary in summaries) for symbol in paper().symbols)


def test_plain_text_keeps_the_grouping():
    assert as_plain_text(r"$\rho^{t-s} P^{(1)} \leq \frac{a}{1 - \beta}$") == "ρ^(t-s) P^(1) ≤ a/(1 - β)"


def test_a_users_text_is_typeset_only_between_dollar_signs():
    assert with_formulas("P_t <b> costs $5 or $6") == "P_t &lt;b&gt; costs $5 or $6"
    assert "<msub>" in with_formulas("$P_t$") and with_formulas("$x^$").striptags() == "x^"


@pytest.mark.parametrize("source", [r"\text{<img src=x>}", r"\href{javascript:a}{b}", r"\style{color:red}{&#x1b;}"])
def test_a_formula_brings_no_markup(source):
    elements = list(ElementTree.fromstring(with_formulas(f"${source}$")).iter())
    assert not any(element.tag == "img" or {"href", "style"} & set(element.attrib) for element in elements)


def test_markdown():
    assert markdown("|a|\n<b>") == r"\|a\| \<b\>"
    assert markdown_with_formulas("if $a_1$,\n$$b_2.$$ So") == "if $`a_1`$,\n\n```math\nb_2.\n```\n\nSo"
