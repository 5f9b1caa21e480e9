import sqlite3
from contextlib import closing

import pytest
import sqlalchemy as sa

from cxreval import Workspace
from cxreval.domain.audit import AuditFilter
from cxreval.domain.cases import Picture
from cxreval.domain.errors import DatabaseError, NotFoundError, UsageError
from cxreval.domain.runs import RunState
from cxreval.store import erasure, readings
from cxreval.store.tables import load_all
from tests.support.lived_in import CASES, NOTE, PATIENT, PHRASE, TAG, import_cases, live_in
from tests.support.model_server import ModelServer
from tests.support.runs import configure, make_cases, save_cases
from tests.support.sources import write_lines
from tests.support.studies import CRITICAL, EFFUSION, NORMAL, run_model, save_studies


def rows_by_table(workspace):
    with workspace.home.database.read() as connection:
        tables = load_all().tables.items()
        return {name: connection.execute(sa.select(table)).all() for name, table in tables}


def ruled_tables(workspace):
    with workspace.home.database.read() as connection:
        return {table.name for table in erasure.Traces(connection, ()).rules((), ())}


def every_byte(workspace, request):
    """Of the workspace's files and their names, and of the files of a PostgreSQL database."""
    database, paths = workspace.home.database, list(workspace.root.rglob("*"))
    if database.is_postgres:
        with database.read() as connection:
            connection.exec_driver_sql("CHECKPOINT")
            own = "SELECT oid FROM pg_database WHERE datname = current_database()"
            number = connection.exec_driver_sql(own).scalar()
        paths += (request.getfixturevalue("postgres").folder / "data/base" / str(number)).iterdir()
    return b"".join(path.name.encode() + path.read_bytes() for path in paths if path.is_file())


def traces_of(workspace, pseudonym):
    """Found without the code under test: whatever stands in the same rows as the pseudonym."""
    rows, home = rows_by_table(workspace), workspace.home
    found = {pseudonym, *CASES, PHRASE, TAG, NOTE}
    found |= {row.hash for row in rows["case_contents"] if pseudonym in row.content}
    for case in map(lambda case: workspace.datasets.case("chest@1", case), CASES):  # noqa: C417
        found |= {*case.identifier_hashes, readings.text_key(home.key, case.report)}
    for version in workspace.datasets.list():
        for case in workspace.datasets.cases(version.label):
            if case.patient == pseudonym and not case.id.endswith(("~blank", "~swapped")):
                found |= {case.pictures[0].name, home.images.get(case.pictures[0].name)[200:264]}
    for reply in rows["replies"]:
        if reply.patient == pseudonym:
            found |= {reply.key, bytes(reply.sealed)}
    return {one if isinstance(one, bytes) else one.encode() for one in found}


def test_every_table_is_accounted_for(workspace):
    kinds = [ruled_tables(workspace), erasure.IMPERSONAL, {c.table.name for c in erasure.MENDED}]
    assert sorted(name for kind in kinds for name in kind) == sorted(load_all().tables), (
        "Say in store/erasure.py what a purge does with each table."
    )
    telling = {"patient", "case_id", "case_hash", "reply_key"}
    for name in kinds[1] | kinds[2]:
        assert not telling & set(load_all().tables[name].c.keys()), name


def test_a_byte_search_finds_nothing_of_a_purged_patient(
    each_database, workspace, tmp_path, request
):
    run = live_in(workspace, tmp_path)
    home, pseudonym = workspace.home, workspace.home.key.pseudonym("patient", PATIENT)
    unfinished = home.images.put(b"\x89PNG of an import that was cut short", "png")
    home.own_images.path(unfinished).with_suffix(".1234.partial").write_text(PHRASE, "ascii")
    home.scratch.mkdir()
    (home.scratch / "left by a killed backup").write_text(PHRASE, "ascii")
    with home.database.write() as connection:
        connection.exec_driver_sql(f"UPDATE runs SET message = 'Case {CASES[1]}: unscored'")
        connection.exec_driver_sql(f"UPDATE datasets SET note = '更正{CASES[1]}。' WHERE id = 1")
        connection.exec_driver_sql("ANALYZE")
    traces, before = (
        traces_of(workspace, pseudonym) | {unfinished.encode()},
        rows_by_table(workspace),
    )
    stored = every_byte(workspace, request)
    assert [trace for trace in traces if trace not in stored] == []
    others = [answer for answer in workspace.runs.answers(run) if answer.case not in CASES]
    assert workspace.patients.holdings(PATIENT).patients == (pseudonym,)
    assert rows_by_table(workspace) == before

    with Workspace(workspace.root) as another_process:
        erased = another_process.patients.purge(PATIENT)

    stored, after = every_byte(workspace, request), rows_by_table(workspace)
    assert [trace for trace in traces if trace in stored] == []
    for name in ruled_tables(workspace):
        assert len(after[name]) < len(before[name]), f"The scene puts nothing of them in {name}."
        assert set(after[name]) <= set(before[name])
        assert after[name] or name == "digests", f"{name} lost the other patients too."
    assert (erased.pictures, erased.related) == (4, ())
    assert list(workspace.runs.answers(run)) == others
    for version in workspace.datasets.list():
        cases = list(workspace.datasets.cases(version.label))
        assert len(cases) == version.size
        assert all(home.images.get(picture.name) for case in cases for picture in case.pictures)
    assert workspace.audit.verify().intact
    events = workspace.audit.page(AuditFilter(patient=PATIENT))
    assert {event.action: event.detail["patient"] for event in events} == dict.fromkeys(
        ("dataset.purge", "review.decide"), "[erased]"
    )
    views = workspace.audit.page(AuditFilter(action="image.view"))
    assert [view.detail["case"] for view in views] == ["c0", "[erased]"]
    assert {path.name for path in home.private.iterdir() if "cxreval.db" not in path.name} <= {
        *(".gitignore", "key", "locks", "images", "rendered")
    }, "Teach the purge about the new place."


def test_figures_become_those_of_a_set_without_the_patient(each_database, workspace):
    references, answers = [NORMAL, EFFUSION, CRITICAL, CRITICAL], [NORMAL, NORMAL, CRITICAL, NORMAL]
    pseudonym = workspace.home.key.pseudonym("patient", "gone")
    save_studies(workspace, references, vary=lambda n: {"patient": pseudonym} if n == 3 else {})
    never = save_studies(workspace, references[:3], "never")
    run, expected = run_model(workspace, "m", answers), run_model(workspace, "m", answers, "never")
    before = workspace.analysis.summary(run)
    with Workspace(workspace.root) as another_process:
        another_process.patients.purge(pseudonym)
    after = workspace.analysis.summary(run)
    assert before.metrics != after.metrics == workspace.analysis.summary(expected).metrics
    assert workspace.datasets.get("chest").hash == never.hash
    assert workspace.runs.run("chest", "m").run.name == run


def test_erasing_the_last_patient_leaves_a_workspace_that_works(workspace, tmp_path):
    import_cases(workspace, tmp_path, others=())
    with ModelServer() as server:
        configure(workspace, server.toml("m"))
        run = workspace.runs.run("chest", "m").run.name
        workspace.patients.purge(*workspace.patients.of_case("chest", CASES[0]))
        assert workspace.datasets.show("chest").patients == workspace.runs.status(run).cases == 0
        assert workspace.analysis.summaries() == []
        assert import_cases(workspace, tmp_path).number == 2
        assert workspace.runs.run("chest", "m").scored == 5


def test_the_same_case_id_in_another_test_set_is_someone_else(workspace):
    key = workspace.home.key
    for name in ("ours", "theirs"):
        save_studies(
            workspace, [NORMAL], name, lambda _, n=name: {"patient": key.pseudonym("patient", n)}
        )
        run_model(workspace, name, [NORMAL], name)
    workspace.patients.purge("ours")
    assert [workspace.runs.status(name).scored for name in ("ours", "theirs")] == [0, 1]


def test_one_unknown_patient_stops_the_whole_purge(workspace, tmp_path):
    import_cases(workspace, tmp_path)
    with pytest.raises(NotFoundError, match="'typo', so nothing was erased"):
        workspace.patients.purge(PATIENT, "typo")
    assert workspace.patients.purge(PATIENT, "other0").cases == 3
    with pytest.raises(NotFoundError, match="was erased on"):
        workspace.patients.purge(PATIENT)


def test_what_may_be_the_same_person_is_named_and_kept(workspace, tmp_path):
    import_cases(workspace, tmp_path)
    rows = [
        {"id": "x", "reference": NORMAL, "images": [f"{CASES[0]}.png"]},
        {
            "id": "y",
            "reference": NORMAL,
            "images": ["c0.png"],
            "patient": "ZY88",
            "病案号": PATIENT,
        },
    ]
    workspace.datasets.import_(write_lines(tmp_path / "more.jsonl", rows), "more", masking=False)
    cases = list(workspace.datasets.cases("more"))
    erased = workspace.patients.purge(PATIENT)
    assert set(erased.related) == {case.patient for case in cases}
    assert workspace.home.images.get(cases[0].pictures[0].name)


def test_a_shared_folder_keeps_another_workspaces_pictures(monkeypatch, tmp_path):
    monkeypatch.setenv("CXREVAL_IMAGES", str(tmp_path / "shared"))
    with Workspace(tmp_path / "a") as ours, Workspace(tmp_path / "b") as theirs:
        import_cases(ours, tmp_path)
        foreign = Picture(theirs.home.images.put(b"theirs", "png"))
        ours.patients.purge(PATIENT)
        kept = [case.pictures[0] for case in ours.datasets.cases("chest")]
        assert set(ours.home.images.names()) == {picture.name for picture in (*kept, foreign)}


def test_the_file_left_by_a_move_to_postgresql_is_purged_too(
    workspace, postgres, monkeypatch, tmp_path, request
):
    import_cases(workspace, tmp_path)
    traces = traces_of(workspace, workspace.home.key.pseudonym("patient", PATIENT))
    monkeypatch.setenv("CXREVAL_DATABASE_URL", postgres.new_database())
    with Workspace(workspace.root) as moved:
        moved.storage.copy_to_postgres()
        moved.patients.purge(PATIENT)
        stored = every_byte(moved, request)
    assert [trace for trace in traces if trace in stored] == []
    assert workspace.datasets.get("chest").size == 3


def test_a_purge_waits_for_no_reply_in_flight(each_database, workspace):
    pseudonym = workspace.home.key.pseudonym("patient", "gone")
    save_cases(workspace, make_cases(workspace, 1, patient=pseudonym))
    refusals = []

    def purge_meanwhile(call):
        with pytest.raises(UsageError, match="is going on") as refusal:
            workspace.patients.purge("gone")
        refusals.append(refusal)
        return NORMAL

    with ModelServer(purge_meanwhile) as server:
        configure(workspace, server.toml("m"))
        assert workspace.runs.run("chest", "m").run.state is RunState.COMPLETE
    assert len(refusals) == workspace.patients.purge("gone").replies == 1


def test_a_purge_never_overlaps_an_import(workspace, tmp_path):
    import_cases(workspace, tmp_path)
    refused = []

    def purge_meanwhile(*_):
        with pytest.raises(UsageError, match="is going on"):
            workspace.patients.purge(PATIENT)
        refused.append(True)

    workspace.datasets.import_(
        tmp_path / "cases.jsonl", "b", masking=False, progress=purge_meanwhile
    )
    assert refused


def test_a_reader_that_holds_old_pages_makes_the_purge_say_so(tmp_path, monkeypatch, request):
    monkeypatch.setattr("cxreval.store.database._WAIT_FOR_WRITER_S", 0.05)
    with Workspace(tmp_path / "workspace") as workspace:
        import_cases(workspace, tmp_path)
        with closing(sqlite3.connect(workspace.home.private / "cxreval.db")) as reader:
            reader.execute("BEGIN")
            reader.execute("SELECT * FROM datasets").fetchall()
            with pytest.raises(DatabaseError, match=r"may still be on the disk.*still reading"):
                workspace.patients.purge(PATIENT)
        assert workspace.patients.finish_purge()
        assert PHRASE.encode() not in every_byte(workspace, request)
        assert not workspace.patients.finish_purge()


@pytest.mark.parametrize("each_database", ["postgresql"], indirect=True)
@pytest.mark.parametrize("elsewhere", [False, True])
def test_an_old_transaction_on_postgresql_makes_the_purge_say_so(
    each_database, workspace, postgres, tmp_path, monkeypatch, request, elsewhere
):
    """It need not touch our tables, or even be in our database if it writes."""
    import psycopg

    monkeypatch.setattr("cxreval.store.compacting._WAIT_FOR_READERS_S", 0.05)
    import_cases(workspace, tmp_path)
    url = postgres.new_database() if elsewhere else workspace.home.database_url
    with psycopg.connect(url) as other:
        other.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        other.execute("SELECT pg_current_xact_id()" if elsewhere else "SELECT 1")
        with pytest.raises(DatabaseError, match=r"may still be on the disk.*transaction"):
            workspace.patients.purge(PATIENT)
    monkeypatch.undo()
    assert workspace.patients.finish_purge()
    assert PHRASE.encode() not in every_byte(workspace, request)
