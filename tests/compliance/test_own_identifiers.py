"""A patient's own identifiers: recognised from hashes in an answer, and scrubbed at import."""

import random

import pytest

from cxreval.compliance import OwnIdentifiers, Scrubber, default_checker, identifier_hashes
from cxreval.domain.identifiers import Identifier, IdentifierKind
from cxreval.domain.keys import WorkspaceKey

KEY = WorkspaceKey(b"k" * 32)
NAME, NUMBER, DATE, PLACE = IdentifierKind

FOUND = [
    (NAME, "禤^黑子", "右下肺炎，禤黑子需复查。", "右下肺炎，[NAME]需复查。"),
    (NAME, "禤黑子", "禤 黑 子：气胸", "[NAME]：气胸"),
    (NAME, "张国栋", "請張國棟複查", "請[NAME]複查"),
    (NAME, "张国栋", "陪国栋复查", "陪[NAME]复查"),
    (NAME, "ZHANG^SAN=张^三", "file zhangsan_pa", "file [NAME]_pa"),
    (NAME, "XUAN^HEI ZI", "seen: heizi xuan", "seen: [NAME]"),
    (NAME, "Quillfeather, Zed", "quillfeather's lungs", "[NAME]'s lungs"),
    (NAME, "LONG^MAY", "may long has a long line", "[NAME] has a long line"),
    (NAME, "Müller^Jörg", "see MÜLLER", "see [NAME]"),
    (NAME, "O’Quill, Siobhán M", "Siobhan was rotated.", "[NAME] was rotated."),
    (NAME, "LUKASZ^NGUYEN", "see Łukasz Nguyễn", "see [NAME]"),
    (NAME, "O'Quill^Bo", "for o'quill today", "for [NAME] today"),
    (NAME, "Foley^Zed", "foley has a Foley catheter", "[NAME] has a Foley catheter"),
    (NAME, "张力", "张力，右侧张力性气胸，肺不张力度", "[NAME]，右侧张力性气胸，肺不张力度"),
    (NAME, "高明", "高明的膈肌抬高明显", "[NAME]的膈肌抬高明显"),
    (NUMBER, "48213", "see 48213.", "see [ID]."),
    (NUMBER, "ZY0048213", "见48213号", "见[ID]号"),
    (NUMBER, "AB-4471", "ref ab 4471", "ref [ID]"),
    (NUMBER, "4821377", "４８２ １３７７", "[ID]"),
    (DATE, "1965-03-12", "b. 1965 03 12", "b. [DATE]"),
    (PLACE, "仁澜医院", "仁澜医院会诊", "[PLACE]会诊"),
    (PLACE, "Fernhollow Imaging", "at fernhollow imaging", "at [PLACE]"),
]
INTACT = [
    (NAME, "SMALL^WHITE", "Small effusion; white-out of the left lung."),
    (NAME, "HE^AN", "He has an effusion."),
    (NAME, "MA^LI", "120 kVp, 200 mA; linear scar."),
    (NAME, "Ann^Card", "Cardiac annulus calcification."),
    (NAME, "Anonymous", "An anonymous chest film."),
    (NAME, "方向", "导管方向正常。"),
    (NAME, "周围", "肺门周围渗出。"),
    (NAME, "王大量", "左侧大量积液。"),
    (NUMBER, "12", "A 12 mm nodule at T12."),
    (NUMBER, "1250", "A 12.50 mm nodule; 1250 ml drained."),
    (NUMBER, "4567", "Ribs 4, 5, 6, 7; code 145678 cm."),
    (PLACE, "CHEST", "Chest film."),
]


@pytest.mark.parametrize(("kind", "value", "text", "scrubbed"), FOUND)
def test_own_identifiers_go_however_they_are_written(kind, value, text, scrubbed):
    known = [Identifier(kind, value)]
    assert Scrubber(known).scrub(text) == scrubbed
    assert Scrubber.from_hashes(KEY, identifier_hashes(KEY, known)).scrub(text) == scrubbed


@pytest.mark.parametrize(("kind", "value", "text"), INTACT)
def test_clinical_text_that_resembles_them_stays(kind, value, text):
    assert Scrubber([Identifier(kind, value)]).scrub(text) == text


def test_hashes_flag_only_under_their_key_and_reveal_nothing():
    known = [Identifier(NAME, "Quillfeather^Zed"), Identifier(NUMBER, "48213")]
    hashes, text = identifier_hashes(KEY, known), "Film 48213 of quillfeather."

    def rules(key):
        own = OwnIdentifiers.from_hashes(key, hashes)
        return [flag.rule for flag in default_checker().check(text, own=own)]

    other = WorkspaceKey(b"x" * 32)
    assert rules(KEY) == ["own_number", "own_name"]
    assert rules(other) == []
    assert hashes == identifier_hashes(KEY, reversed(known))
    assert not set(hashes) & set(identifier_hashes(other, known))


def test_patients_who_share_a_family_name_share_no_part_of_a_hash():
    first, second = (identifier_hashes(KEY, [Identifier(NAME, n)])[0] for n in ("王澈", "王岚"))
    assert first[:16] != second[:16] and first[-6:] != second[-6:]


@pytest.mark.parametrize(
    ("value", "held"),
    [("DX-20417733", True), ("img020417733a", True), ("7", True), ("c7", False), ("c2041", False)],
)
def test_an_id_holds_a_known_identifier(value, held):
    scrubber = Scrubber([Identifier(NUMBER, "20417733"), Identifier(NUMBER, "7")])
    assert scrubber.holds(value) is held


def test_any_number_is_found_wherever_it_is_put():
    chance = random.Random(6)
    for _ in range(200):
        number = "".join(chance.choices("ABXYZ", k=chance.randrange(3))) + str(
            chance.randrange(10**4, 10**12)
        )
        before, after = chance.choice(["", "气胸", "(", "see "]), chance.choice(["", "。", ") ok"])
        scrubbed = Scrubber([Identifier(NUMBER, number)]).scrub(before + number + after)
        assert scrubbed == f"{before}[ID]{after}"
