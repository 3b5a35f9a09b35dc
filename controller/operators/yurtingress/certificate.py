"""The key pair with which a pool's admission webhook serves."""

import base64
from datetime import UTC, datetime, timedelta

KEYS = ("ca", "cert", "key")

# As long as ingress-nginx's own last. Only one webhook configuration ever trusts it.
_LIFETIME = timedelta(days=36500)
_CLOCK_SKEW = timedelta(days=1)


def issue(host: str) -> dict[str, str]:
    """A Secret's `data`. The certificate is its own authority, and can sign no other."""
    # Most processes find every certificate in place, and never need these.
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, host.partition(".")[0])])
    certificate = (
        x509.CertificateBuilder(subject, subject, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - _CLOCK_SKEW)
        .not_valid_after(now + _LIFETIME)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(x509.ExtendedKeyUsage([x509.OID_SERVER_AUTH]), critical=False)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName(host)]), critical=False)
        .sign(key, hashes.SHA256())
        .public_bytes(serialization.Encoding.PEM)
    )
    private = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    files = zip(KEYS, (certificate, certificate, private), strict=True)
    return {name: base64.b64encode(pem).decode() for name, pem in files}
