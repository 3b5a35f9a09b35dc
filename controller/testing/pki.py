"""The certificate authority of a local control plane."""

import datetime
import ssl
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from controller.admission.authority import alternative_name, sign

_SIGNS_CERTIFICATES = x509.KeyUsage(
    digital_signature=True,
    key_cert_sign=True,
    crl_sign=True,
    content_commitment=False,
    key_encipherment=False,
    data_encipherment=False,
    key_agreement=False,
    encipher_only=False,
    decipher_only=False,
)


@dataclass(frozen=True)
class KeyPair:
    """The paths of a certificate and its key, both PEM."""

    certificate: Path
    key: Path


class Authority:
    """Issues certificates for loopback servers and for users, as files in `directory`."""

    def __init__(self, directory: Path) -> None:
        directory.mkdir(exist_ok=True)
        self._directory = directory
        self._key = ec.generate_private_key(ec.SECP256R1())
        self._name = _subject("leadline-local-ca")
        self.files = self._issue(
            self._name, self._key, x509.BasicConstraints(True, None), _SIGNS_CERTIFICATES
        )

    def server(self, *hosts: str) -> KeyPair:
        """Issue a serving certificate for loopback and for any further names or addresses."""
        names = map(alternative_name, ("localhost", "127.0.0.1", "::1", *hosts))
        return self._issue(
            _subject("localhost"),
            ec.generate_private_key(ec.SECP256R1()),
            x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]),
            x509.SubjectAlternativeName(names),
        )

    def client(self, user: str, groups: Sequence[str] = ()) -> KeyPair:
        return self._issue(
            _subject(user, groups),
            ec.generate_private_key(ec.SECP256R1()),
            x509.ExtendedKeyUsage([ExtendedKeyUsageOID.CLIENT_AUTH]),
        )

    def client_context(self, user: str = "", groups: Sequence[str] = ()) -> ssl.SSLContext:
        """A context that trusts this authority and, given a user, proves to be that user."""
        context = ssl.create_default_context(cafile=self.files.certificate)
        if user:
            pair = self.client(user, groups)
            context.load_cert_chain(pair.certificate, pair.key)
        return context

    def _issue(
        self, subject: x509.Name, key: ec.EllipticCurvePrivateKey, *extensions: x509.ExtensionType
    ) -> KeyPair:
        now = datetime.datetime.now(datetime.UTC)
        builder = x509.CertificateBuilder(
            issuer_name=self._name,
            subject_name=subject,
            public_key=key.public_key(),
            serial_number=x509.random_serial_number(),
            not_valid_before=(now - datetime.timedelta(hours=1)).replace(tzinfo=None),
            not_valid_after=(now + datetime.timedelta(days=365)).replace(tzinfo=None),
        )
        certificate = sign(builder, key, self._key, extensions)
        stem = self._directory / uuid.uuid4().hex
        pair = KeyPair(stem.with_suffix(".crt"), stem.with_suffix(".key"))
        pem = serialization.Encoding.PEM
        pair.certificate.write_bytes(certificate.public_bytes(pem))
        pair.key.write_bytes(
            key.private_bytes(
                pem, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
            )
        )
        return pair


def _subject(name: str, groups: Sequence[str] = ()) -> x509.Name:
    organizations = (x509.NameAttribute(NameOID.ORGANIZATION_NAME, group) for group in groups)
    return x509.Name([*organizations, x509.NameAttribute(NameOID.COMMON_NAME, name)])
