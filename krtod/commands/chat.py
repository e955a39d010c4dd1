"""Talk to a model in the terminal, and see the facts or the state behind each turn."""

import argparse
from collections.abc import Iterator


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a model folder or Hub repository")
    parser.add_argument("--kb", metavar="FILE", help="the knowledge base that a bot answers from")


def _utterances() -> Iterator[str]:
    try:
        while text := input("you> ").strip():
            yield text
    except (EOFError, KeyboardInterrupt):
        print()


def run(args: argparse.Namespace) -> None:
    from modeling_krtod import KnowledgeBase
    from modeling_krtod.pipeline_dialog import DIALOG_TASK

    from ..loading import load_pipeline, task_options

    KnowledgeBase.coerce(args.kb)  # A fault in the file shows at once.
    pipeline = load_pipeline(args.model)
    options = task_options(pipeline, args)
    print("An empty line ends the conversation.")
    messages = []
    for text in _utterances():
        messages.append({"role": "user", "content": text})
        result = pipeline(messages, **options)
        if pipeline.task == DIALOG_TASK:
            for fact in result["facts"]:
                print(f"     [{fact['score']:.2f}] {fact['entity']}, {fact['slot']}: {fact['value']}")
            print(f"bot> {result['response']}")
        else:
            print(f"     {'; '.join(f'{slot} = {value}' for slot, value in result['state'].items()) or 'no state yet'}")
        messages.append({"role": "assistant", "content": result.get("response", "")})
