"""The arguments that commands share: `APP`, the cluster and the settings."""

import argparse

from controller.settings import OPTIONS, Settings, load_settings


def add_app(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "app",
        metavar="APP",
        nargs="?",
        help="Your operator, as file.py or module:attribute. Default: the built-in operators.",
    )


def add_cluster(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--kubeconfig", metavar="FILE", help="Default: $KUBECONFIG, or ~/.kube/config.")
    add("--context", help="Default: the kubeconfig's current context.")


def add_settings(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("settings")
    for option in OPTIONS:
        default = ",".join(option.default) if option.is_list else option.default
        shown = f", default {default}" if default else ""
        help = f"{option.help} [{option.variable}{shown}]"
        if option.is_switch:
            group.add_argument(
                option.flag, action="append", nargs="?", const="true", metavar="BOOL", help=help
            )
        else:
            group.add_argument(option.flag, action="append", metavar="VALUE", help=help)


def settings_from(arguments: argparse.Namespace) -> Settings:
    flags = {}
    for option in OPTIONS:
        if given := getattr(arguments, option.name):
            flags[option.name] = ",".join(given) if option.is_list else given[-1]
    return load_settings(flags)
