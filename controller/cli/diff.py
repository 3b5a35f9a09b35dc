"""`leadline diff`. It exits as `kubectl diff` does: 0 for no change, 1 for some, 2 for trouble."""

import argparse

from controller.cli.options import add_cluster, add_settings
from controller.cli.render import add_inputs, prepare


def configure(parser: argparse.ArgumentParser) -> None:
    add_inputs(parser, "the context's")
    add_cluster(parser)
    add_settings(parser)
    parser.set_defaults(failure_status=2)


def main(arguments: argparse.Namespace) -> int:
    import anyio

    from controller.kube.client import connect
    from controller.preview.comparison import compare
    from controller.preview.rehearsal import Rehearsal

    operators, settings = prepare(arguments)

    async def run() -> int:
        async with connect(arguments.kubeconfig, arguments.context) as client:
            namespace = arguments.namespace or client.credentials.namespace
            rehearsal = Rehearsal(operators, arguments.filename, namespace)
            return await compare(rehearsal, client, settings, lifespans=arguments.lifespans)

    return anyio.run(run)
