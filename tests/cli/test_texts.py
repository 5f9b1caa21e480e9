import json

from tests.support.runs import command, rows


def write(workspace, *lines):
    path = workspace.root / "rows.jsonl"
    text = "\n".join(line if isinstance(line, str) else json.dumps(line) for line in lines)
    path.write_text(text, "utf-8")
    return str(path)


def test_extract_gives_the_documented_fields(workspace):
    source = write(workspace, {"id": "a", "text": "左侧少量胸腔积液。左肺佐布。"})
    [row] = rows(command(workspace, "extract", "--input", source, "--json"))
    expected = {"concept": "effusion", "category": "effusion", "assertion": "present"}
    expected |= {"side": "left", "severity": "mild", "span": [0, 8], "regions": []}
    expected |= {"descriptors": [], "size_mm": None, "change": None}
    assert expected.items() <= row["facts"][0].items()
    assert (row["id"], row["unread"]) == ("a", [[9, 13]])


def test_score_skips_a_bad_row_and_names_it(workspace):
    pair = {"reference": "Aortic calcification.", "candidate": "The lungs are clear."}
    source = write(workspace, {"id": 1, **pair, "age": 82}, "{broken", {"id": 3, **pair, "age": 30})
    result = command(workspace, "score", "--input", source, "--json")
    old, young = rows(result)
    assert (old["id"], young["id"]) == (1, 3) and old["total"] > young["total"]
    assert result.returncode == 1 and "line 2" in result.stderr


def test_score_explains_itself_and_keeps_markup_as_text(workspace):
    shown = command(workspace, "score", "左侧气胸", "[bold]Right pneumothorax\x1b[2J").stdout
    assert "wrong_side" in shown and "[bold]" in shown and "\x1b" not in shown


def test_unread_ranks_what_looks_abnormal_first(workspace):
    texts = ["Heart normal. Thanks for the referral."] * 3 + ["Heart normal. Left lung zorb."] * 2
    source = write(workspace, *({"text": text} for text in texts))
    ranked = rows(command(workspace, "lexicon", "unread", source, "--json"))
    assert [(row["text"], row["reports"]) for row in ranked] == [
        ("left lung zorb", 2),
        ("thanks for the referral", 3),
    ]
