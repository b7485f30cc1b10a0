"""A released name is where the manual showed it, and takes the calls that it took.

Never edit `released_names.txt`. It lists each name of the first release with its parameters;
`=` marks one that has a default.
"""

import inspect
from pathlib import Path

import combinator as cb

RELEASED = (Path(__file__).parent / "released_names.txt").read_text().splitlines()
SHOWN_ONLY_IN_PLUGIN = """
    Adapted BoostingLearner BoostingModel Column Comparable Draws DrawsFit Evidence Forest
    HeldOutFit LibraryLearner Nodes Objective Outputs Parameter Replays Request Split State
    TreeModel ability average_over_folds encoding float32_threshold forest_from_nodes
    hold_out_split inner_splits kernel suggest warn
"""
SHOWN_BY_THE_SECOND_RELEASE = """
    Additive Encode Explains Explanation Exports HasQuantiles LeakWarning Metric MissingWarning
    NewLevelWarning NewRowWarning RangeWarning Traced Transform cross_fit effect explain
    importance metric plugin to_onnx
"""


def test_the_names_that_the_second_release_added_are_still_there():
    assert set(SHOWN_BY_THE_SECOND_RELEASE.split()) <= set(cb.__all__)


def test_every_released_name_takes_the_arguments_that_it_took():
    assert len(RELEASED) == 99
    for line in RELEASED:
        name, is_called, listed = line.removesuffix(")").partition("(")
        home = cb.plugin if name in SHOWN_ONLY_IN_PLUGIN.split() else cb
        assert name in home.__all__
        value = getattr(home, name)
        if not is_called:
            continue
        signature, written = inspect.signature(value), listed.split(", ") if listed else []
        unnamed = written[: written.index("/")] if "/" in written else []
        written = [each for each in written if each != "/"]
        end = next((n for n, each in enumerate(written) if each.startswith("*")), len(written))
        by_position = [each.rstrip("=") for each in written[:end]]
        bound = list(signature.bind_partial(*by_position).arguments)
        assert bound[len(unnamed) :] == by_position[len(unnamed) :], line
        named = [each for each in written[len(unnamed) :] if not each.startswith("*")]
        others = {"any_other": 0} if "**" in listed else {}
        signature.bind(*unnamed, **{each.rstrip("="): 0 for each in named}, **others)
        signature.bind(*unnamed, **{each: 0 for each in named if not each.endswith("=")})
