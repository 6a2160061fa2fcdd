"""Words what was found in every row of the audited table."""

from woe_lib.errors import listed
from woe_lib.hypotheses.census import Census
from woe_lib.hypotheses.hypothesis import Hypothesis
from woe_lib.hypotheses.letters import NEED_AN_EXPLAINER
from woe_lib.text import counted

_FAULTS = {
    "prohibited": "stated a prohibited reason",
    "unknown": "stated a reason that is not a known one",
    "value_missing": "called a value low or high where the applicant has none",
    "wrong_direction": "misstated a value, as by calling a high one low",
    "not_adverse": "stated a reason that did not count against the applicant",
    "main_reason_missing": "left out the main reason",
    "differs": "differed from the model's reasons",
}
UNREAD = "have no reasons, or a letter that could not be read"
NO_LETTERS = "No letter was read, since the spec names none."
_SHIFTED = "Each letter fits the applicant one {}, so the join is one row off. Correct that join."
_OTHER_SIGN = "They are those of `sign: {}`, or of the other class. Check `sign` and `output`."
_SET_UPS = {
    **{place: _SHIFTED.format(place) for place in ("row before", "row after")},
    **{sign: _OTHER_SIGN.format(sign) for sign in ("positive", "negative", "absolute")},
    "background": "They are close to the model's reasons, as with another background. Give the "
    "explainer the `background` and `background_where` that production uses, or its method.",
    "shorter": "They give fewer reasons than the hypothesis asks for. Check its `top_k`.",
    "other": "They are not close to the model's reasons. Check that they were joined to the right "
    "applicants, and made with this model.",
}


def census_message(census: Census, hypothesis: Hypothesis) -> str:
    """Returns what was found, with the faults first."""
    tally, letters = census.tally, counted(census.letters, "letter")
    faults, sentences, unread = census.faults, [], []
    if hypothesis.kind == "columns" and census.set_up:
        sentences.append(
            f"{census.computed + census.shorter:,} of {letters} differ from the model's reasons. "
            "That is so many that the cause is the set-up, and not the single letters."
        )
        faults = {name: n for name, n in faults.items() if name not in NEED_AN_EXPLAINER}
    if faults:
        sentences.append(_faults_in_words(faults, letters))
    if "wrong_direction" in faults:
        sentences.append("Low and high mean below and above the median of approved training rows.")
    if census.stated:
        named = sorted(census.stated, key=lambda text: -census.stated[text])
        meant = {column for text in named for column in census.about.get(text, ())} - {*named}
        meaning = f", meaning {listed(sorted(meant))}" if meant else ""
        sentences.append(f"Stated: {listed(text[:80] for text in named)}{meaning}.")
    if hypothesis.prohibited and not census.letters:
        unread = [NO_LETTERS]
    if census.letters and not (sentences or (hypothesis.prohibited and tally.untested)):
        sentences.append(f"All {letters} were read, and none has a fault.")
    if hypothesis.kind != "columns" and census.explained and not census.needs_no_rows:
        sentences.append(
            f"Every row was explained, and the model's own reasons break the hypothesis for "
            f"{census.computed:,} of {counted(tally.rows, 'row')}."
        )
    sentences += [
        f'"{raw}" goes into {listed(others)}, which may therefore be no reason either.'
        for raw, made in hypothesis.made_from
        if (others := [name for name in made if name != raw])
    ]
    if census.unusable:
        sentences.append(
            f"The model cannot use {listed(census.unusable)}, so that can be nobody's real reason."
        )
    if tally.untested:
        why = "have no letter" if hypothesis.kind == "columns" else UNREAD
        sentences.append(f"{counted(tally.untested, 'row')} {why}, and were not tested.")
    if hypothesis.kind == "columns" and not census.explained:
        sentences.append("Whether they are the model's reasons was judged on the sample alone.")
    return " ".join([*sentences, *unread])


def _faults_in_words(faults: dict[str, int], letters: str) -> str:
    """Returns one sentence with the count of each fault. A blank is not among the `letters`."""
    kinds = [f"{faults[name]:,} {what}" for name, what in _FAULTS.items() if name in faults]
    parts = [f"Of {letters}, {'; '.join(kinds)}"] if kinds else []
    if "blank" in faults:
        parts.append(f"{counted(faults['blank'], 'applicant')} got no reason at all")
    return f"{'; and '.join(parts)}."


def census_advice(census: Census, hypothesis: Hypothesis) -> str:
    """Returns what to do about it, or "" if the whole table shows nothing amiss."""
    if hypothesis.kind == "columns" and census.set_up:
        return f"{_SET_UPS[census.set_up]} Send no new letters until that is settled."
    if 2 * census.faults.get("unknown", 0) > census.letters:
        return (
            "If those are your own codes or wordings, give their sheet as `data.reasons`. If they "
            "stand for no reason, list them in `data.missing`."
        )
    if hypothesis.prohibited and census.computed and census.letters:
        return (
            "The model itself gives that reason, so a corrected letter would be untrue. Its owner "
            "must take that input out, and have those people's cases decided again."
        )
    if census.faults.keys() == {"wrong_direction"}:
        return (
            "If your policy draws the line between low and high elsewhere, leave `direction` out "
            "of the sheet. Otherwise correct the wording, and write again to the people that "
            "`woe sql wrong_letters` lists."
        )
    if census.faults:
        return (
            "Correct the step that writes the letters, and write to those people again. "
            "`woe sql wrong_letters` lists them, with what each should have been told."
        )
    if census.tally.failed:
        return (
            "The model's owner must review its use of those features. With `rows: all`, the "
            "`evidence` view lists the rows."
        )
    if census.tally.too_few_tested(hypothesis.tolerance) and hypothesis.kind == "columns":
        return "Set `cutoff` or `data.where`, to say who should have had a letter."
    if census.letters and census.tally.too_few_tested(hypothesis.tolerance):
        return "Correct the letters that could not be read, which `woe sql wrong_reasons` lists."
    return ""
