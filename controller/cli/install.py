"""`leadline install`: flags become chart values, and Helm or OLM does the rest."""

import argparse
import json
import sys
from dataclasses import replace
from pathlib import Path

import anyio

from controller.install import olm, with_helm
from controller.install.bundle import write_bundle
from controller.install.flags import (
    SAVED_FILE,
    Flags,
    Given,
    add_flags,
    given_in,
    load_saved,
    over_saved,
    parse_flags,
    save,
)
from controller.install.helm import Helm, Release
from controller.install.installations import Installation, report
from controller.install.values import release_for
from controller.kube.client import connect
from controller.kube.objects import Manifest
from controller.yamlio import dump_all


def configure(parser: argparse.ArgumentParser) -> None:
    add_flags(parser)
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument(
        "-o",
        "--output",
        choices=("yaml", "json"),
        help="Only print the manifests, with no cluster.",
    )
    instead.add_argument(
        "--olm-bundle", type=Path, metavar="DIR", help="Only write an OLM bundle into this folder."
    )
    parser.add_argument("--save", action="store_true", help="Keep the flags for later runs.")
    add_config(parser)


def add_config(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--config", type=Path, metavar="FILE", help=f"File of saved flags. Default: ./{SAVED_FILE}."
    )


def given_with_saved(arguments: argparse.Namespace, *, may_be_new: bool = False) -> Given:
    path = arguments.config or SAVED_FILE
    if not path.exists() and (may_be_new or not arguments.config):
        return given_in(arguments)
    saved = load_saved(path)
    report(f"Using the flags saved in {path}.")
    return over_saved(given_in(arguments), saved)


def main(arguments: argparse.Namespace) -> int:
    given = given_with_saved(arguments, may_be_new=arguments.save)
    flags = parse_flags(given)
    if not arguments.olm_bundle and olm.is_asked_for(flags):
        olm.check_flags(flags)
    helm, release = Helm(flags.kubeconfig, flags.context), release_for(flags)
    if arguments.olm_bundle:
        write_bundle(helm, release, flags, arguments.olm_bundle)
        report(f"Wrote the bundle to {arguments.olm_bundle}.")
    elif arguments.output:
        _print(_manifests(helm, release, flags), arguments.output)
    else:
        anyio.run(_install, helm, release, flags)
    if arguments.save:
        save(given, arguments.config or SAVED_FILE)
        report(f"Saved the flags in {arguments.config or SAVED_FILE}.")
    return 0


def _manifests(helm: Helm, release: Release, flags: Flags) -> list[Manifest]:
    manifests = helm.render(release)
    if not olm.is_asked_for(flags):
        return manifests
    defaults = olm.Defaults()
    group, subscription = olm.manifests_for(flags, _planned(manifests).namespace, defaults)
    # OLM's own namespace for global operators has its OperatorGroup already.
    has_group = not group["spec"] and not flags.namespace
    return [subscription] if has_group else [group, subscription]


def _print(manifests: list[Manifest], output: str) -> None:
    if output == "yaml":
        sys.stdout.write(dump_all(manifests))
    else:
        print(json.dumps({"apiVersion": "v1", "kind": "List", "items": manifests}, indent=2))


async def _install(helm: Helm, release: Release, flags: Flags) -> None:
    async with connect(flags.kubeconfig, flags.context or None) as client:
        release = replace(release, namespace=release.namespace or client.credentials.namespace)
        manifests = helm.render(release)
        through_olm = olm.is_asked_for(flags)
        if flags.olm is None and not through_olm and not flags.app:
            offered = await olm.in_catalog(client, flags, release.namespace)
            through_olm = offered is not None and not helm.has(release.name, release.namespace)
        if through_olm:
            olm.check_flags(flags)
            await olm.install(client, flags, _planned(manifests))
        else:
            await with_helm.install(client, helm, release, manifests, flags)


def _planned(manifests: list[Manifest]) -> Installation:
    deployments = (manifest for manifest in manifests if manifest["kind"] == "Deployment")
    return next(filter(None, map(Installation.recorded_in, deployments)))
