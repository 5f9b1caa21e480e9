"""A scored workspace in which the dashboard has something to show on every page."""

import json

from cxreval.domain.cases import Case, Picture
from cxreval.domain.references import Gold, GoldFinding, Sex
from cxreval.imaging.phantom import draw_chest
from tests.support.model_server import ModelServer
from tests.support.runs import configure, record, save_cases

EFFUSION = "Small left pleural effusion."
HEART = "Mild cardiomegaly."
NORMAL = "No acute cardiopulmonary abnormality."
BOX = (0.55, 0.6, 0.85, 0.8)
EFFUSIONS, HEARTS, NORMALS = 12, 20, 8

SCRIPT = "<script>alert(1)</script><img src=x onerror=alert(2)>\"'{{7*7}}"
FORMULA = '=HYPERLINK("#A1","open")'
PHONE = "13812345678"
ODD_CASE = f"a/b?c=d&e#f {SCRIPT}"
ODD_MODEL = "<b onclick=alert(3)>odd"
ODD_ANSWER = f"{FORMULA} {SCRIPT} Right {SCRIPT} nodule, call {PHONE}."


def _cases(workspace):
    def picture(number):
        """Bytes after a PNG's end tell the mock server which case it is asked about."""
        return Picture(workspace.home.images.put(film + b"%02d" % number, "png"), "PA")

    film = draw_chest(size=256).png()
    gold = Gold((GoldFinding("left", "small pleural effusion", bbox=BOX),))
    references = [{"gold": gold}] * EFFUSIONS + [{"report": HEART}] * HEARTS
    references += [{"report": NORMAL}] * (NORMALS - 1)
    cases = [
        Case(
            id=f"c{number:02}",
            patient=f"p{number}",
            pictures=(picture(number),),
            age=20 + number if number % 4 else None,
            sex=Sex.FEMALE if number % 2 else Sex.MALE,
            view="PA",
            tags={"site": "AB"[number % 2]},
            **reference,
        )
        for number, reference in enumerate(references)
    ]
    odd = Case(
        id=ODD_CASE,
        patient="odd",
        report=f"{NORMAL} {SCRIPT}",
        pictures=(picture(len(cases)), Picture(picture(99).name, SCRIPT)),
        indication=SCRIPT,
        tags={SCRIPT: SCRIPT, "=1+1": FORMULA},
    )
    return [*cases, odd]


def fill(workspace):
    """`careful` is right and has a price; `hasty` misses or mirrors every effusion."""
    cases = _cases(workspace)
    save_cases(workspace, cases)
    truths = [EFFUSION] * EFFUSIONS + [HEART] * HEARTS + [NORMAL] * NORMALS
    ids = [case.id for case in cases]
    hasty = [NORMAL, EFFUSION.replace("left", "right")] * (EFFUSIONS // 2) + truths[EFFUSIONS:]
    odd = record(workspace, dict.fromkeys(ids[1:], ODD_ANSWER), "odd")
    with ModelServer(answer=lambda call: truths[int(call.images[0][-2:])]) as server:
        configure(
            workspace,
            odd.replace("models.odd", f"models.{json.dumps(ODD_MODEL)}"),
            server.toml("careful", price={"call": 0.02, "currency": "USD"}),
            record(workspace, dict(zip(ids, hasty, strict=True)), "hasty"),
        )
        for model in (ODD_MODEL, "careful", "hasty"):
            workspace.runs.run("chest", model)
