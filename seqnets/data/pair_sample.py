"""English sentences and their Chinese, from a small grammar."""

import hashlib
import itertools

EXAMPLE = "Tom chases Jerry"
SIZE = 800

ACTORS = {
    "Tom": "汤姆",
    "Jerry": "杰瑞",
    "Mary": "玛丽",
    "the dog": "狗",
    "the small cat": "小猫",
    "the teacher": "老师",
    "my friend": "我的朋友",
}
VERBS = {"chases": "追逐", "helps": "帮助", "meets": "遇见", "waits for": "等待", "draws": "画"}
PLACES = {"": "", "in the park": "在公园里", "at school": "在学校", "by the river": "在河边"}
TIMES = {"": "", "today": "今天", "every morning": "每天早上"}


def sentences() -> list[tuple[str, str]]:
    """Place and time end the English, but go before the Chinese verb and in the other order."""
    pairs = []
    for (doer, other), verb, place, time in itertools.product(
        itertools.permutations(ACTORS, 2), VERBS, PLACES, TIMES
    ):
        english = " ".join(filter(None, [doer, verb, other, place, time]))
        chinese = ACTORS[doer] + TIMES[time] + PLACES[place] + VERBS[verb] + ACTORS[other]
        pairs.append((english, chinese))
    # A hash chooses alike in every version of Python.
    pairs.sort(key=lambda pair: (pair[0] != EXAMPLE, hashlib.sha256(pair[0].encode()).digest()))
    return pairs[:SIZE]
