"""`leadline run`."""

import argparse
import importlib
import sys

from controller.cli.options import add_app, add_settings, settings_from


def configure(parser: argparse.ArgumentParser) -> None:
    add_app(parser)
    add_settings(parser)


def _import_structlog_without_rich() -> None:
    """It would load much of rich, for tracebacks that we do not use: a tenth of the start-up."""
    if "rich" not in sys.modules:
        sys.modules["rich"] = None  # type: ignore[assignment]
        importlib.import_module("structlog")
        del sys.modules["rich"]


def main(arguments: argparse.Namespace) -> int:
    settings = settings_from(arguments)

    _import_structlog_without_rich()
    import anyio

    from controller.loader import load_operators
    from controller.runtime.process import run
    from controller.telemetry.logs import configure_logging

    configure_logging(settings.log_level, settings.log_format)
    operators = load_operators(arguments.app, settings)
    options = {"use_uvloop": sys.platform != "win32"}
    return anyio.run(run, operators, settings, backend_options=options)
