import json
import random

import pytest
import sqlalchemy as sa
from aiohttp import web
from msgspec.structs import replace

from cxreval.compliance import identifier_hashes, mask
from cxreval.domain.errors import CxrevalError, InputError, UsageError
from cxreval.domain.identifiers import Identifier, IdentifierKind
from cxreval.domain.runs import RunState
from cxreval.extraction import default_extractor
from cxreval.store import scorings
from cxreval.store.tables import load_all
from cxreval.store.tables.runs import replies
from tests.support.model_server import Act, ModelServer
from tests.support.runs import REFERENCE, configure, make_cases, number_of, record, save_cases

WRONG_SIDE = "Small right pleural effusion."


def everything_stored(workspace):
    with workspace.home.database.read() as connection:
        tables = load_all().sorted_tables
        return repr([connection.execute(sa.select(table)).all() for table in tables])


def test_rescoring_calls_no_model_and_keeps_earlier_scores(
    each_database, workspace, server, set_up
):
    server.answer = WRONG_SIDE
    first, second = set_up(2)
    before = workspace.runs.run("chest", "m")
    original = workspace.runs.scoring("m")
    configure(workspace)
    save_cases(workspace, [second, replace(first, report=WRONG_SIDE)])

    preview = workspace.runs.rescore("m", rubric="classic", adopt=False)
    assert (preview.rubric, workspace.runs.scoring("m")) == ("classic", original)
    workspace.runs.rescore("m")
    totals = {answer.case: answer.score.total for answer in workspace.runs.answers("m")}
    assert totals == {"c0": 1, "c1": before.total} and before.total < 1
    assert workspace.runs.rescore("m", dataset="chest@1") == original
    assert workspace.runs.scorer_of(preview).version == preview.scorer_version
    with workspace.home.database.read() as connection:
        assert len(scorings.of_run(connection, before.run.id)) == 3
    assert len(server.calls) == 2


def test_a_reply_is_never_scored_against_another_film(workspace, set_up):
    first, second = set_up(2)
    workspace.runs.run("chest", "m")
    save_cases(workspace, [replace(first, pictures=second.pictures)])
    with pytest.raises(UsageError, match=r"c0 has other images.*--dataset chest@1"):
        workspace.runs.rescore("m")
    save_cases(workspace, [replace(first, id="other")])
    with pytest.raises(UsageError, match="none of the cases"):
        workspace.runs.rescore("m")
    save_cases(workspace, [second])
    workspace.runs.rescore("m")
    assert [answer.case for answer in workspace.runs.answers("m")] == ["c1"]


def test_identifiers_are_flagged_masked_and_stored_encrypted(each_database, workspace):
    own = identifier_hashes(workspace.home.key, [Identifier(IdentifierKind.NUMBER, "ZQ77104")])
    save_cases(workspace, make_cases(workspace, 1, identifier_hashes=own))
    text = "患者姓名：王建国，电话13812345678。Large right ZQ77104 pneumothorax."
    configure(workspace, record(workspace, {"c0": text}))
    workspace.runs.run("chest", "m")
    [answer] = workspace.runs.answers("m")
    assert answer.score.total == workspace.runs.scorer().score(REFERENCE, text).total
    assert len(answer.text) == len(text) and answer.text.endswith("pneumothorax.")
    assert [flag.kind for flag in answer.flags] == ["phi"] * 3
    assert any("pneumothorax" in error.candidate_quote for error in answer.score.errors)
    workspace.runs.export("m", workspace.root / "out.jsonl")
    shown = (workspace.root / "out.jsonl").read_text(encoding="utf-8")
    for secret in ("王建国", "13812345678", "ZQ77104"):
        assert secret not in shown + repr(answer) + everything_stored(workspace)


def test_a_response_that_cannot_be_read_leaks_nothing(workspace, server, set_up):
    server.script(web.json_response({"result": "Patient name: Margaret Okafor. No effusion."}))
    set_up(1)
    assert workspace.runs.run("chest", "m").outcomes == {"error": 1}
    assert "Okafor" not in everything_stored(workspace)


def test_an_edited_reply_is_noticed(workspace, set_up):
    set_up(1)
    workspace.runs.run("chest", "m")
    with workspace.home.database.write() as connection:
        connection.execute(replies.update().values(sealed=b"x" * 40))
    with pytest.raises(CxrevalError, match="damaged or was edited"):
        list(workspace.runs.answers("m"))


def test_scores_do_not_depend_on_the_number_of_cores(workspace, monkeypatch):
    texts = {f"c{n}": f"A {n % 40} mm nodule. {WRONG_SIDE * (n % 3)}" for n in range(1100)}
    save_cases(workspace, make_cases(workspace, len(texts), pictures=()))
    configure(workspace, record(workspace, texts))
    monkeypatch.setenv("CXREVAL_JOBS", "2")
    monkeypatch.setattr("cxreval.files.parallel._WORTH_A_POOL_S", 0)
    workspace.runs.run("chest", "m")
    scorer = workspace.runs.scorer()
    stored = {answer.case: answer.score for answer in workspace.runs.answers("m")}
    assert stored == {case: scorer.score(REFERENCE, text) for case, text in texts.items()}


def test_a_second_judge_is_asked_once_and_its_masks_outlast_it(each_database, workspace):
    texts = {"c0": f"{REFERENCE} Ask Bunny about it.", "c1": WRONG_SIDE, "c2": ""}
    save_cases(workspace, make_cases(workspace, 3))
    recorded = record(workspace, texts)

    def opinion(call):
        flags = [{"kind": "phi", "quote": "Bunny"}] if "Bunny" in call.text else []
        return json.dumps({"flags": flags})

    with ModelServer(lambda call: opinion(call) if "Bunny" in call.text else "No idea.") as judge:
        configure(workspace, recorded, judge.toml("j"), "[compliance]\njudge = 'j'")
        with pytest.raises(InputError, match="Case c1: the second judge"):
            workspace.runs.run("chest", "m")
        status = workspace.runs.status("m")
        assert (status.run.state, status.scored) == (RunState.STOPPED, 2)
        judge.answer = opinion
        assert workspace.runs.run("chest", "m").scored == 3
        workspace.runs.rescore("m", rubric="classic")
        assert len(judge.calls) == 3
    [answer] = workspace.runs.answers("m", "c0")
    assert [flag.rule for flag in answer.flags] == ["judge"]
    configure(workspace, recorded)
    workspace.runs.rescore("m")
    [answer] = workspace.runs.answers("m", "c0")
    assert not answer.flags and answer.text == texts["c0"].replace("Bunny", "█████")


def test_a_configured_reader_reads_in_place_of_the_rules(workspace):
    save_cases(workspace, make_cases(workspace, 3))
    recorded = record(workspace, {"c0": "Xyzzy.", "c1": "Plugh.", "c2": ""})
    [fact] = default_extractor().read(REFERENCE).facts

    def form(call):
        quote = next(text for text in (REFERENCE, "Xyzzy.", "Plugh.") if text in call.text)
        mention = {"quote": quote, "concept": fact.concept, "assertion": "present", "side": "left"}
        return json.dumps({"facts": [mention]})

    with ModelServer(
        lambda call: Act.BAD_REQUEST if "Plugh" in call.text else form(call)
    ) as reader:
        configure(workspace, recorded, reader.toml("r"), "[scoring]\nreader = 'r'")
        with pytest.raises(InputError, match="Case c1: the reader"):
            workspace.runs.run("chest", "m")
        reader.answer = form
        workspace.runs.run("chest", "m")
        scores = [answer.score for answer in workspace.runs.answers("m")]
        workspace.runs.rescore("m", rubric="classic")
        assert len(reader.calls) == 4
    assert [score.total for score in scores] == [1, 1, 0]
    assert scores[0].reader == workspace.runs.scoring("m").reader != "rules"


def test_any_text_comes_back_as_it_was_sent_but_for_its_masks(
    each_database, workspace, server, set_up
):
    pieces = ["\0", "'", "%s", "\\", "\r\n", "🫁", "左侧气胸", "13812345678", "。", " ", REFERENCE]
    rng = random.Random(5)
    texts = [f"x{''.join(rng.choices(pieces, k=rng.randint(1, 12)))}x" for _ in range(60)]
    server.answer = lambda call: texts[number_of(call)]
    set_up(len(texts))
    workspace.runs.run("chest", "m")
    scorer = workspace.runs.scorer()
    for sent, answer in zip(texts, workspace.runs.answers("m"), strict=True):
        text = sent.replace("\0", "\ufffd")
        assert answer.text == mask(text, answer.flags)
        assert answer.score.total == scorer.score(REFERENCE, text).total


def test_a_runaway_answer_is_cut_and_scored(workspace, server, set_up, monkeypatch):
    monkeypatch.setattr("cxreval.runner.asking.MAX_CHARACTERS", len(REFERENCE))
    server.answer = f"{REFERENCE} Large right pneumothorax."
    set_up(1)
    status = workspace.runs.run("chest", "m")
    assert (status.outcomes, status.total) == ({"truncated": 1}, 1)
