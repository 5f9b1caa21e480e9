"""Runs whose every answer is known, made by the real pipeline."""

from cxreval.domain.cases import Case
from tests.support.runs import record, save_cases

NORMAL = "The lungs are clear. No acute cardiopulmonary abnormality."
CRITICAL = "Large left tension pneumothorax."
WRONG_SIDE = "Large right tension pneumothorax."
EFFUSION = "Small left pleural effusion."


def save_studies(workspace, references, name="chest", vary=lambda number: {}):
    """Cases c0, c1 and so on, each of its own patient unless `vary` says otherwise."""
    cases = [
        Case(**{"id": f"c{number}", "patient": f"p{number}", "report": text, **vary(number)})
        for number, text in enumerate(references)
    ]
    return save_cases(workspace, cases, name)


def run_model(workspace, name, texts, dataset="chest", **options):
    """A text of None is left out of the recording, so its call ends in an error."""
    answers = {f"c{number}": text for number, text in enumerate(texts) if text is not None}
    table = record(workspace, answers, name)
    config = workspace.root / "cxreval.toml"
    known = config.read_text(encoding="utf-8") if config.exists() else ""
    config.write_text(known if table in known else known + table, encoding="utf-8")
    return workspace.runs.run(dataset, name, **options).run.name
