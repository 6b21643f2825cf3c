"""The items of TRIPOD+AI (Collins and others, BMJ 2024;385:e078378), in our own words.

An item names the places in the report that may answer it, and whether the author has more to add.
"""

from collections.abc import Container
from typing import NamedTuple

from heart_assets.reporting.exhibits.exhibit import Results
from heart_assets.reporting.methods.fitting import fitted_plans


class Item(NamedTuple):
    number: str
    question: str
    places: tuple[str, ...] = ()
    whole: bool = False  # whether the report's answer is all that is needed


_ITEMS = (
    Item("1", "Does the title name the outcome, the population and the kind of study?"),
    Item("2", "Does the abstract summarise the design, data, results and limits?", ("verdict",)),
    Item("3a", "What is the clinical need, and which models exist already?"),
    Item("3b", "Who would use the model, on whom, and at what point in care?"),
    Item("3c", "Which inequalities in health are known in this area?"),
    Item("4", "Is the aim to build a model, to test one, or both?"),
    Item(
        "5a",
        "Where do the data come from, and whom do they represent?",
    ),
    Item("5b", "When did recruitment and follow-up begin and end?"),
    Item("6a", "In what kind of care, and at which centres?", ("sites",)),
    Item("6b", "Who was eligible?"),
    Item("6c", "Which treatments were given, and how does the analysis handle them?"),
    Item("7", "How were the data checked and cleaned?", ("audit",)),
    Item("8a", "How is the outcome defined, and over what time?", ("validation",)),
    Item("8b", "Who judged the outcome, where it took judgement?"),
    Item("8c", "Was the outcome judged without sight of the predictors?"),
    Item("9a", "Why were these predictors offered to the models?", ("column_roles",)),
    Item("9b", "How and when was each predictor measured?"),
    Item("9c", "Who judged the predictors, where they took judgement?"),
    Item("10", "Is the sample large enough?", ("riley_criteria",)),
    Item("11", "What was done about missing values?", ("predictors", "scores"), True),
    Item("12a", "How were the data split?", ("validation",), True),
    Item("12b", "How were predictors coded and scaled?", ("predictors",), True),
    Item("12c", "Which learners, tuned and validated in what way?", ("fitting",), True),
    Item("12d", "How was variation between centres handled?", ("random_effects",), True),
    Item("12e", "Which measures and tests judge the models?", ("measures",), True),
    Item("12f", "Was a model recalibrated or otherwise updated afterwards?", ("updating",), True),
    Item("12g", "How were the evaluated risks obtained?", ("fitting", "scores"), True),
    Item("13", "Was anything done about unequal class sizes?", ("fitting",), True),
    Item("14", "How was fairness between groups examined?", ("subgroups",)),
    Item("15", "What does a model give, and why this threshold?", ("thresholds",)),
    Item("16", "How do the evaluation data differ from the training data?", ("case_mix_1",)),
    Item("17", "Who gave ethical approval, and was consent obtained?"),
    Item("18a", "Who paid for the work, and what part did they play?"),
    Item("18b", "What conflicts of interest do the authors have?"),
    Item("18c", "Where is the protocol, if there is one?"),
    Item("18d", "Is the study registered?"),
    Item("18e", "Can others obtain the data?"),
    Item("18f", "Can others obtain the code?", ("study-file",)),
    Item("19", "How were patients and the public involved?"),
    Item("20a", "How many people entered, were left out and were analysed?", ("flow",)),
    Item("20b", "What were the participants like?", ("table_one",)),
    Item("20c", "How do the evaluation and training patients compare?", ("case_mix_1",), True),
    Item("21", "How many patients and events does each analysis have?", ("validation",)),
    Item(
        "22",
        "Can others compute a risk from the model?",
        ("equation",),
        True,
    ),
    Item("23a", "How well do the models perform, and how surely?", ("leaderboard",), True),
    Item("23b", "How does performance vary between centres?", ("sites",), True),
    Item("24", "What came of any updating?", ("update",)),
    Item("25", "What do the results mean, beside earlier work?", ("verdict",)),
    Item("26", "What limits the study, and how might that bias it?", ("audit",)),
    Item("27a", "What should happen in use when an input is poor or absent?"),
    Item("27b", "What must a user do and know to apply the model?"),
    Item("27c", "What research should come next?"),
)


def checklist(results: Results, anchors: Container[str]) -> list[Item]:
    """Each item with at most one place: the first that this report has."""
    updates = (plan.name for plan in fitted_plans(results) if plan.score)
    # Another model's equation would not give the risks of the one that is recommended.
    own = {
        "equation": f"equation_{results.choice.model}",
        "update": f"equation_{next(updates, '')}",
    }
    items = []
    for item in _ITEMS:
        places = (own.get(place, place) for place in item.places)
        items.append(item._replace(places=tuple(each for each in places if each in anchors)[:1]))
    return items
