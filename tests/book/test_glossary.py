import pytest

from mccprs.book.glossary import definitions, first_uses


def linked(text):
    return {text[start:end]: entry for entry, start, end in first_uses(text, set())}


def test_every_entry_can_be_found():
    for entry in definitions():
        assert (
            entry in linked({"Call": "the call", "Context": "context"}.get(entry, entry)).values()
        )


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("Polygenic scores, and a polygenic score", {"Polygenic scores": "Polygenic score"}),
        ("the out-of-sample NPV", {"out-of-sample": "Out of sample", "NPV": "PPV, NPV and recall"}),
        ("a censoring model", {"censoring model": "Censoring model"}),
        ("miscoverage", {"miscoverage": "Miscoverage"}),
        ("In that case we call it a confidence interval, with a p-value, in this context.", {}),
        ("Recall that BMI, PC1 and the USA advance alphabetically.", {}),
    ],
)
def test_terms_are_found_once_and_everyday_words_are_not(text, found):
    assert linked(text) == found
