"""What the library gives, as the screen prints it."""

import cf_core as cf

LOOKS = {
    "laptop": {"width": 1366, "height": 768},
    "phone": {"width": 390, "height": 844, "touch": True, "dark": True},
}


def rmses(ratings, method="learned", sides=("item", "user"), **how):
    models = [f"{side}:{method}" for side in sides]
    return [f"{r.rmse:.3f}" for r in cf.compare(models, ratings, lists=False, **how).results]


def titles(you, number=0):
    return you.entries(number).locator("cite").all_inner_texts()


def explanation(you):
    return you.main.locator("[class*=st-key-why]:visible")
