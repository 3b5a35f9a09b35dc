"""structlog, set up so that every line of a pass names its resource and shows no secret."""

import logging
import sys
from contextvars import ContextVar
from typing import Any, NamedTuple

import msgspec
import structlog
from structlog.typing import EventDict, Processor

from controller.telemetry.redaction import Redactor


class LogContext(NamedTuple):
    fields: dict[str, str]
    redactor: Redactor


current_pass: ContextVar[LogContext | None] = ContextVar("current_pass", default=None)


def configure_logging(level: str, style: str) -> None:
    render: list[Processor] = [_render_json]
    if (style or ("console" if sys.stderr.isatty() else "json")) == "console":
        console = structlog.dev.ConsoleRenderer(
            colors=sys.stderr.isatty(),
            repr_native_str=True,  # Text from the cluster must not reach a terminal as codes.
            exception_formatter=structlog.dev.plain_traceback,
        )
        render = [console]
    structlog.configure(
        processors=[
            structlog.processors.format_exc_info,
            _add_pass,
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            *render,
        ],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
        cache_logger_on_first_use=True,
    )
    # Never below info: libraries log request bodies at debug.
    threshold = max(logging.INFO, logging.getLevelNamesMapping()[level.upper()])
    logging.basicConfig(handlers=[_Forwarder()], level=threshold, force=True)


def _add_pass(_logger: Any, _method: str, event: EventDict) -> EventDict:
    context = current_pass.get()
    return {**context.fields, **context.redactor.scrub(event)} if context else event


def _render_json(_logger: Any, _method: str, event: EventDict) -> str:
    return msgspec.json.encode(event, enc_hook=repr).decode()


class _Forwarder(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        level = min(record.levelno // 10 * 10, logging.CRITICAL)
        structlog.get_logger().log(
            level, record.getMessage(), logger=record.name, exc_info=record.exc_info
        )
