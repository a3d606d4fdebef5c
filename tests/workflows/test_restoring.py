import pytest

from spacy_bitrerank.workflows.cleaning import Pair
from spacy_bitrerank.workflows.restoring import restore_europarl, restore_hansards, unify_french

# Shows that "faire" is an infinitive, "ministre" a noun, and "a" a finite verb.
EVIDENCE = Pair("mais il a un ministre pour faire cela , et ce ministre pour ministre", "")


@pytest.mark.parametrize(
    "spelt_out, plain",
    [
        ("je ai dit que il se est tu . ", "J'ai dit qu'il s'est tu."),
        ("ce est ce à quoi le homme pense", "C'est ce à quoi l'homme pense"),
        ("de les gens de le pays à le école", "Des gens du pays à l'école"),
        (
            "À le ministre de le faire jusque à les élections",
            "Au ministre de le faire jusqu'aux élections",
        ),
        ("le hasard de onze heures de hiver", "Le hasard de onze heures d'hiver"),
        ("est - ce un tort ? dites - le à quelque un", "Est-ce un tort? dites-le à quelqu'un"),
        (
            "y a il de la main - de oeuvre aujourd' hui ?",
            "Y a-t-il de la main-d'oeuvre aujourd'hui?",
        ),
        ("Lehon. Roy et le trèshon. ami deM. Roy", "L'hon. Roy et le très hon. ami de M. Roy"),
        ("dit - il comme il le peut", "Dit-il comme il le peut"),
        ("m . Roy a 9,9p. 100 de 20 $ ou plus", "M. Roy a 9,9% de 20 $ ou plus"),
        ("la SOCIÉTÉ DES POSTES", "LA SOCIÉTÉ DES POSTES"),
    ],
)
def test_hansard_french_is_restored(spelt_out, plain):
    assert restore_hansards([Pair(spelt_out, ""), EVIDENCE])[0].source == plain


def test_hansard_english_is_restored():
    (pair,) = restore_hansards([Pair("", "i don ' t fear the members ' \" 21 st co - op '' . ")])
    assert pair.en == "I don't fear the members' \"21st co-op\"."


def test_europarl_gets_back_its_case_and_ligatures():
    cased = [Pair("Vive l'Europe sur Terre, sur terre, la terre", "So I saw Europe")]
    lower = Pair("les vux de l ' europe sur terre : cur , uvre", "now i see europe ' s co @-@ op .")
    assert restore_europarl([lower], cased) == [
        ("Les voeux de l'Europe sur terre: coeur, oeuvre", "Now I see Europe's co-op.")
    ]


def test_french_has_one_spelling():
    assert unify_french("L’œil\u202f? 1\u00a0000") == "L'oeil ? 1 000"
