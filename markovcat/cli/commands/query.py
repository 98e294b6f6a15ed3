"""`markovcat query`: a probability from the model's mechanisms."""

from argparse import ArgumentParser, Namespace

from markovcat.cli.answer import Answer
from markovcat.cli.arguments import add_model
from markovcat.cli.inputs import model_of
from markovcat.errors import MarkovError
from markovcat.progress import working
from markovcat.questions.parser import parse_plain_term


def add_arguments(command: ArgumentParser) -> None:
    add_model(command)
    command.add_argument("question", help='"P(Y | do(X=a), Z=b)" or "P(Y[X=a] | X=b, Y=c)"')


def run(options: Namespace) -> Answer:
    model = model_of(options)
    question = parse_plain_term(options.question, model.graph.parents, worlds=True)
    if model.backend is None:
        raise MarkovError(
            "The model is a graph without tables. Give a file with numbers, such as BIF, or "
            "use 'markovcat identify' with --data."
        )
    answer = Answer([str(question)])
    with working("Computing"):
        answer.add_result(model.query(options.question), {}, options.json)
    return answer
