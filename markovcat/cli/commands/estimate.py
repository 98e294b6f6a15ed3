"""`markovcat estimate`: one number from data, with its formula, assumptions and interval."""

from argparse import ArgumentParser, Namespace

from markovcat.cli.answer import Answer
from markovcat.cli.arguments import add_data, add_laws, add_model, add_repeated, add_switch
from markovcat.cli.inputs import at_hand, estimation_options, model_of
from markovcat.cli.outputs import check_outputs
from markovcat.errors import MarkovError
from markovcat.estimation.curve import Curve
from markovcat.estimation.difference import Comparison, Difference, EstimatedNumber
from markovcat.progress import working
from markovcat.questions.parser import parse_question
from markovcat.questions.terms import Contrast, Term, event_of


def add_arguments(command: ArgumentParser) -> None:
    add_model(command)
    command.add_argument(
        "question",
        help='"E(Y | do(X=1)) - E(Y | do(X=0))", a ratio, a mean or a curve "E(Y | do(X))"',
    )
    add_laws(command)
    add_switch(command, "--odds", "take a ratio of odds, not of risks")
    add_switch(command, "--balance", "add the covariates' balance")
    add_switch(command, "--sensitivity", "add what an unmeasured confounder could do")
    add_repeated(command, "--out", "FILE", "a plot of the means, or with --balance of that")
    add_data(command)


def run(options: Namespace) -> Answer:
    check_outputs(options)
    model = model_of(options)
    laws, data = at_hand(model.graph, options)
    if data is None:
        raise MarkovError("There are no data to estimate from. Name the file with --data.")
    with working("Estimating"):
        settings = estimation_options(options)
        found: Curve | EstimatedNumber
        if _runs_along_an_input(parse_question(options.question, model.graph.parents)):
            found = model.identify(options.question, **laws).curve(data, **settings)
        else:
            found = model.estimate(options.question, data, odds=options.odds, **laws, **settings)
    formulas = [*dict.fromkeys(map(str, found.diagnostics.effects))]
    answer = Answer([*formulas], found.to_dict())
    assumptions = found.diagnostics.all_assumptions
    answer.data |= {"formulas": formulas, "assumptions": assumptions}
    # Those about gaps are in the notes below, beside the count of the rows that they concern.
    conditions = [line for line in assumptions if line not in found.diagnostics.assumptions]
    if conditions or not assumptions:
        answer.section("Assumptions:", conditions or ["none beyond the graph"])
    answer.paragraph(found)
    draw = found.plot
    if options.balance or options.sensitivity:
        if not isinstance(found, Comparison):
            raise MarkovError("Balance and sensitivity are those of a contrast. Ask for one.")
        if options.balance:
            balance = found.balance()
            answer.paragraph(balance)
            answer.data["balance"], draw = balance.to_dict(), balance.plot
        if options.sensitivity:
            _add_sensitivity(answer, found)
    for path in options.out:
        draw(path)
        answer.wrote(path)
    return answer


def _runs_along_an_input(question: Term | Contrast) -> bool:
    if isinstance(question, Contrast) or not (question.mean or event_of(question)):
        return False
    return any(each.value is None for each in question.do + question.given)


def _add_sensitivity(answer: Answer, found: Comparison) -> None:
    e_value = found.e_value()
    answer.paragraph(e_value)
    answer.data["e_value"] = e_value.to_dict()
    if isinstance(found, Difference) and found.has_weights:
        sensitivity = found.sensitivity()
        answer.lines.append(str(sensitivity))
        answer.data["sensitivity"] = sensitivity.to_dict()
