# SPDX-License-Identifier: GPL-2.0-only
"""Certificates for agents and their clients on loopback."""

from harness import run


def make_certificates(directory):
    """NAME.pem and NAME.key, for an authority "ca", its "server" and "client", and a "stranger"."""
    def issue(name, *options):
        run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
            "-nodes", "-subj", f"/CN={name}", "-keyout", f"{name}.key", "-out", f"{name}.pem",
            *options, cwd=directory)

    signed = ["-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"]
    issue("ca", "-addext", "keyUsage=keyCertSign")
    issue("stranger")
    issue("client", *signed, "-addext", "extendedKeyUsage=clientAuth")
    issue("server", *signed, "-addext", "extendedKeyUsage=serverAuth",
          "-addext", "subjectAltName=IP:127.0.0.1")


def identity(directory, name):
    """The options that are the same for the daemon and for its clients."""
    return ["--tls-cert", directory / f"{name}.pem", "--tls-key", directory / f"{name}.key"]
