"""Read-only views for Grafana and other BI tools. docs/safekeeping.md promises their columns.

They hold figures and pseudonyms, and no report, reply or secret. Each is a join, which neither
database lets anyone write through. The SQL runs unchanged on both.
"""

import sqlalchemy as sa

_RUN = "r.name AS run, r.model AS model"
_SHOWN = "runs r JOIN scores s ON s.scoring_id = r.scoring_id"
_ANSWER = f"{_RUN}, s.case_id AS case_id, s.repeat AS repeat"

VIEWS = {
    "bi_runs": f"""
        SELECT {_RUN}, r.model_version AS model_version, r.simulated AS simulated,
            r.prompt AS prompt, d.name AS dataset, d.number AS dataset_version,
            g.rubric AS rubric, g.version AS rules_version, r.state AS state,
            r.created_at AS created_at, r.finished_at AS finished_at,
            (SELECT count(*) FROM items i WHERE i.run_id = r.id) AS items,
            (SELECT count(*) FROM scores s WHERE s.scoring_id = g.id) AS scored,
            (SELECT avg(s.total) FROM scores s WHERE s.scoring_id = g.id) AS total
        FROM runs r
        LEFT JOIN scorings g ON g.id = r.scoring_id
        JOIN datasets d ON d.id = coalesce(g.dataset_id, r.dataset_id)""",
    "bi_scores": f"""
        SELECT {_ANSWER}, s.patient AS patient, c.age AS age, c.sex AS sex,
            c.view AS projection, s.outcome AS outcome, s.total AS total,
            s.detection AS detection, s.localisation AS localisation,
            s.description AS description, s.logic AS logic, s.hallucination AS hallucination,
            s.normal_reference AS normal_reference, s.draft_gold AS draft_gold,
            s.unread_share AS unread_share, s.latency_s AS latency_s, s.cost AS cost,
            s.currency AS currency
        FROM {_SHOWN}
        JOIN scorings g ON g.id = s.scoring_id
        JOIN dataset_cases c ON c.dataset_id = g.dataset_id AND c.case_id = s.case_id""",
    "bi_findings": f"""
        SELECT {_ANSWER}, v.kind AS verdict, v.concept AS concept, v.category AS category,
            v.priority AS priority, v.side AS side, v.region AS region, v.credit AS credit,
            v.serious AS serious, v.said_concept AS said_concept
        FROM {_SHOWN}
        JOIN verdicts v ON v.scoring_id = s.scoring_id AND v.position = s.position""",
    "bi_flags": f"""
        SELECT {_ANSWER}, f.kind AS kind, f.rule AS rule
        FROM {_SHOWN}
        JOIN flags f ON f.scoring_id = s.scoring_id AND f.position = s.position""",
    "bi_tags": """
        SELECT r.name AS run, t.case_id AS case_id, t.name AS tag, t.value AS value
        FROM runs r
        JOIN scorings g ON g.id = r.scoring_id
        JOIN dataset_tags t ON t.dataset_id = g.dataset_id""",
    "bi_calls": f"""
        SELECT {_RUN}, a.started_at AS started_at, a.result AS result, a.cost AS cost,
            a.currency AS currency
        FROM runs r JOIN attempts a ON a.run_id = r.id""",
}


def create(connection: sa.Connection) -> None:
    """Replaced in place on PostgreSQL, so that the grants on them outlive an upgrade."""
    for name, query in VIEWS.items():
        if connection.dialect.name == "postgresql":
            connection.exec_driver_sql(f"CREATE OR REPLACE VIEW {name} AS {query}")
        else:
            connection.exec_driver_sql(f"DROP VIEW IF EXISTS {name}")
            connection.exec_driver_sql(f"CREATE VIEW {name} AS {query}")
