import io

import pytest
from PIL import Image

from cxreval.demo import models
from cxreval.demo.perception import perceive
from cxreval.demo.studies import STUDIES, plan
from cxreval.domain.facts import Side
from cxreval.imaging.phantom import Lesion, LesionKind, draw_chest
from cxreval.models.prompts import BUILT_IN, built_in_prompt


def film(*lesions, seed=0):
    return draw_chest(seed, lesions, 320).png()


def test_every_film_of_the_demo_shows_exactly_its_findings():
    for study in map(plan, range(1, STUDIES + 1)):
        assert set(perceive(film(*study.lesions, seed=study.number))) == set(study.lesions), study


def test_nothing_is_seen_in_a_blank_picture():
    Image.new("L", (64, 64), 128).save(blank := io.BytesIO(), "PNG")
    assert perceive(blank.getvalue()) == []


@pytest.mark.parametrize("language", BUILT_IN)
@pytest.mark.parametrize(
    ("lesion", "cue", "said"),
    [
        (Lesion(LesionKind.CARDIOMEGALY), "请描述心影大小。", "心影增大"),
        (Lesion(LesionKind.NODULE, Side.LEFT), "Look for nodules.", "左上肺结节"),
    ],
)
def test_the_terse_model_reports_more_when_asked(language, lesion, cue, said):
    prompt = built_in_prompt(language).text
    assert said not in models.terse([film(lesion)], prompt)
    assert said in models.terse([film(lesion)], prompt + cue)
    assert said not in models.terse([film()], prompt + cue)


def test_the_mirrored_model_swaps_some_sides():
    effusion = Lesion(LesionKind.EFFUSION, Side.LEFT)
    answers = [models.mirrored([film(effusion, seed=seed)]) for seed in range(16)]
    assert {"右侧胸腔积液" in answer for answer in answers} == {True, False}
