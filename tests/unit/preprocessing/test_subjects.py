from rppg.preprocessing.subjects import normalise_subject

SPELLING_GROUPS = [
    ["p01", "P01", "p1", "p-01", "P_1", "p 001", "p.1", "ｐ０１", "p\u200b01"],
    ["7", "007", "7.0", "7,00", "#7"],
    ["José Ruiz", "jose_ruiz", "JOSE\u0301RUIZ"],
    ["1-2", "01_02"],
    *([name] for name in ("12", "70", "7.5", "p10", "p100", "q01", "1", "0", "王", "李", "-")),
]


def test_spellings_of_one_name_are_equal():
    assert all(len(set(map(normalise_subject, group))) == 1 for group in SPELLING_GROUPS)


def test_different_names_stay_distinct():
    names = {normalise_subject(group[0]) for group in SPELLING_GROUPS}
    assert len(names) == len(SPELLING_GROUPS)
