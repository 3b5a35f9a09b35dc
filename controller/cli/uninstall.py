"""`leadline uninstall`: remove an installation, however it was made."""

import argparse

import anyio

from controller.cli.install import add_config, given_with_saved
from controller.install.flags import Flags, add_flags, parse_flags
from controller.install.helm import Helm
from controller.install.removal import Removal
from controller.install.values import release_name
from controller.kube.client import connect

_FLAGS = (
    *("namespace", "release", "app", "kubeconfig", "context", "cluster-setup", "timeout"),
    *("global", "olm", "olm-package", "olm-global-namespace"),
)


def configure(parser: argparse.ArgumentParser) -> None:
    add_flags(parser.add_argument_group("which installation, as it was installed"), _FLAGS)
    add_config(parser)
    parser.add_argument(
        "--delete-crds",
        action="store_true",
        help="Also delete the CRDs, and so their resources in every namespace. Data stays.",
    )
    parser.add_argument(
        "--delete-data",
        action="store_true",
        help="Also delete the resources in the scope, with their claims and generated passwords.",
    )
    parser.add_argument("--all", action="store_true", help="Both of these.")


def main(arguments: argparse.Namespace) -> int:
    flags = parse_flags(given_with_saved(arguments))
    delete_crds = arguments.all or arguments.delete_crds
    anyio.run(_uninstall, flags, delete_crds, arguments.all or arguments.delete_data)
    return 0


async def _uninstall(flags: Flags, delete_crds: bool, delete_data: bool) -> None:
    async with connect(flags.kubeconfig, flags.context or None) as client:
        helm = Helm(flags.kubeconfig, flags.context)
        await Removal(client, helm, flags, delete_crds, delete_data).run(release_name(flags))
