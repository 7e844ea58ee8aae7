"""Names for what clients leave unnamed, in MLflow's form: brisk-heron-482."""

import random

_ADJECTIVES = """
    able amber ample bold brave bright brisk calm candid clever cosmic crisp daring deft eager early fair fleet fond
    frank gentle glad golden grand hardy hazel honest jolly keen kind lively loyal lucid mellow merry mild nimble noble
    plucky polite proud quick quiet rapid ready rosy rustic sage serene sharp shy silver sleek snowy spry steady
    sturdy sunny swift tidy vivid warm wise witty
""".split()  # noqa: SIM905
_ANIMALS = """
    auk badger bat bear bee bison carp cod colt crab crane crow deer dove eel elk falcon ferret finch fox frog gecko
    goat goose gull hare hawk heron ibex ibis jay koi lark lemur lynx mink mole moose moth newt otter owl panda perch
    pike puffin quail raven robin seal shrew skink snipe stoat stork swan tapir tern toad trout vole wolf wren yak
""".split()  # noqa: SIM905


def random_name() -> str:
    return f"{random.choice(_ADJECTIVES)}-{random.choice(_ANIMALS)}-{random.randrange(1000)}"
