"""The Secrets, and how pods refer to them."""

import base64
import hashlib
import secrets
from collections.abc import Iterable

from controller import Manifest, Object, Stalled, Wait, kinds
from controller.operators.submarine.components import MINIO_URL, manifest
from controller.operators.submarine.resource import Spec, Submarine

SERVER_SECRET = "submarine-server-secret"
DATABASE_SECRET = "submarine-database-secret"
MINIO_SECRET = "submarine-minio-secret"

ROOT_PASSWORD = "MYSQL_ROOT_PASSWORD"
JDBC_PASSWORD = "JDBC_PASSWORD"
MLFLOW_PASSWORD = "MLFLOW_PASSWORD"
ADMIN_PASSWORD = "ADMIN_PASSWORD"
TOKEN_KEY = "TOKEN_KEY"
ACCESS_KEY = "MINIO_ACCESS_KEY"
SECRET_KEY = "MINIO_SECRET_KEY"

# Hexadecimal, because the images put these into URLs and shell commands as they are.
_RANDOM_BYTES = {
    SERVER_SECRET: {JDBC_PASSWORD: 16, MLFLOW_PASSWORD: 16, ADMIN_PASSWORD: 16, TOKEN_KEY: 32},
    DATABASE_SECRET: {ROOT_PASSWORD: 16},
    MINIO_SECRET: {ACCESS_KEY: 10, SECRET_KEY: 20},
}


def generated(name: str) -> Manifest:
    """That Secret with fresh values."""
    values = {key: _encoded(secrets.token_hex(size)) for key, size in _RANDOM_BYTES[name].items()}
    return manifest(kinds.Secret, name, data=values)


def keys_in(spec: Spec) -> dict[str, str]:
    """The MinIO keys that the spec sets, as a Secret's data."""
    given = {ACCESS_KEY: spec.minio.access_key, SECRET_KEY: spec.minio.secret_key}
    return {key: _encoded(value) for key, value in given.items() if value}


def minio_secret(given: dict[str, str], stored: Object | None) -> Manifest:
    secret = generated(MINIO_SECRET)
    known = (stored.get("data", {}) if stored else {}) | given
    secret["data"] = {key: known.get(key, fresh) for key, fresh in secret["data"].items()}
    return secret


class Credentials:
    """The values in the stored Secrets."""

    def __init__(self, stored: Iterable[Object]) -> None:
        self._data = {key: value for secret in stored for key, value in secret["data"].items()}

    def fingerprint(self, keys: Iterable[str]) -> str:
        """Changes with those values. Salted, so that it is no help in guessing a weak one."""
        values = (self._data.get(key, "") for key in (TOKEN_KEY, *keys))
        return hashlib.sha256(" ".join(values).encode()).hexdigest()[:16]

    def serve_secret(self) -> Manifest:
        """How Seldon's model servers reach MinIO."""
        values = {
            "TYPE": _encoded("s3"),
            "PROVIDER": _encoded("minio"),
            "ENV_AUTH": _encoded("false"),
            "ENDPOINT": _encoded(MINIO_URL),
            "ACCESS_KEY_ID": self._data[ACCESS_KEY],
            "SECRET_ACCESS_KEY": self._data[SECRET_KEY],
        }
        data = {f"RCLONE_CONFIG_S3_{key}": value for key, value in values.items()}
        return manifest(kinds.Secret, "submarine-serve-secret", data=data)


def secret_variable(key: str, name: str = "", secret: str = "") -> Manifest:
    """An environment variable that takes its value from the Secret which holds `key`."""
    secret = secret or next(secret for secret, keys in _RANDOM_BYTES.items() if key in keys)
    return {"name": name or key, "valueFrom": {"secretKeyRef": {"name": secret, "key": key}}}


def root_secret_problems(submarine: Submarine, secret: Object | None) -> list[Wait | Stalled]:
    """What keeps the database from starting with the Secret that the spec names."""
    name = submarine.spec.database.mysql_root_password_secret
    subject = f"the Secret {name!r}, which spec.database.mysqlRootPasswordSecret names,"
    if secret is None:
        command = (
            f"kubectl create secret generic {name} -n {submarine.namespace} "
            f'--from-literal={ROOT_PASSWORD}="$(openssl rand -hex 16)"'
        )
        return [Wait("DependencyNotReady", f"{subject} is missing. Create it: {command}")]
    value = base64.b64decode(secret.get("data", {}).get(ROOT_PASSWORD, ""))
    if not value:
        return [Stalled("InvalidSecret", f"{subject} has no value under the key {ROOT_PASSWORD}")]
    if value.split() != [value]:
        problem = f"has a space or a line break in {ROOT_PASSWORD}, which the image cannot take"
        return [Stalled("InvalidSecret", f"{subject} {problem}")]
    return []


def _encoded(text: str) -> str:
    return base64.b64encode(text.encode()).decode()
