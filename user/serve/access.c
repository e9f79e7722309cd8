// SPDX-License-Identifier: GPL-2.0-only
#include "serve/access.h"

#include "base/token.h"

#include <gnutls/gnutls.h>
#include <gnutls/x509.h>

#define BEARER "Bearer "

static gnutls_datum_t datum(char *text)
{
	return (gnutls_datum_t){ (unsigned char *)text, strlen(text) };
}

/* libmicrohttpd would only say that it cannot start. */
static int check_certificates(const struct access_options *options, const struct access *access,
			      struct error *error)
{
	gnutls_datum_t cert = datum(access->cert), key = datum(access->key);
	gnutls_datum_t client_ca = datum(access->client_ca ?: "");
	gnutls_certificate_credentials_t credentials;
	int pair, authorities;

	if (gnutls_certificate_allocate_credentials(&credentials) < 0)
		return fail(error, -ENOMEM, "cannot set up TLS: out of memory");
	pair = gnutls_certificate_set_x509_key_mem(credentials, &cert, &key, GNUTLS_X509_FMT_PEM);
	authorities =
		gnutls_certificate_set_x509_trust_mem(credentials, &client_ca, GNUTLS_X509_FMT_PEM);
	gnutls_certificate_free_credentials(credentials);

	if (pair < 0)
		return fail(
			error, -EINVAL,
			"cannot use %s with %s (%s): give a certificate and its unencrypted key, as PEM",
			options->tls_cert, options->tls_key, gnutls_strerror(pair));
	if (access->client_ca && authorities <= 0)
		return fail(error, -EINVAL,
			    "%s holds no certificate: give --tls-client-ca one as PEM",
			    options->tls_client_ca);
	return 0;
}

int access_load(const struct access_options *options, struct access *access, struct error *error)
{
	int r = 0;

	*access = (struct access){};
	if (!options->tls_cert != !options->tls_key ||
	    (options->tls_client_ca && !options->tls_cert))
		return fail(error, ERROR_USAGE, "TLS takes both --tls-cert and --tls-key");
	if (options->token_file)
		r = token_read("token-file", options->token_file, &access->token, error);
	if (r < 0 || !options->tls_cert)
		return r;

	r = secret_read("tls-cert", options->tls_cert, &access->cert, error);
	r = r ?: secret_read("tls-key", options->tls_key, &access->key, error);
	if (r == 0 && options->tls_client_ca)
		r = secret_read("tls-client-ca", options->tls_client_ca, &access->client_ca, error);
	return r ?: check_certificates(options, access, error);
}

void access_cleanup(struct access *access)
{
	g_free(access->cert);
	g_free(access->key);
	g_free(access->client_ca);
	g_free(access->token);
	*access = (struct access){};
}

bool access_equal(const struct access *a, const struct access *b)
{
	return g_strcmp0(a->cert, b->cert) == 0 && g_strcmp0(a->key, b->key) == 0 &&
	       g_strcmp0(a->client_ca, b->client_ca) == 0 && g_strcmp0(a->token, b->token) == 0;
}

bool access_has_certificate(const struct access *access, struct MHD_Connection *connection)
{
	/* So that one agent's own certificate does not open the others. */
	gnutls_typed_vdata_st purpose = { GNUTLS_DT_KEY_PURPOSE_OID,
					  (unsigned char *)GNUTLS_KP_TLS_WWW_CLIENT };
	const union MHD_ConnectionInfo *info;
	unsigned int faults;

	if (!access->client_ca)
		return true;
	info = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_GNUTLS_SESSION);
	return info &&
	       gnutls_certificate_verify_peers(info->tls_session, &purpose, 1, &faults) == 0 &&
	       !faults;
}

/* In a time that says nothing about where they differ. */
static bool is_token(const struct access *access, const char *given)
{
	return given && strlen(given) == strlen(access->token) &&
	       gnutls_memcmp(given, access->token, strlen(given)) == 0;
}

bool access_has_token(const struct access *access, struct MHD_Connection *connection)
{
	const char *header = MHD_lookup_connection_value(connection, MHD_HEADER_KIND,
							 MHD_HTTP_HEADER_AUTHORIZATION);
	char *password = NULL;
	bool result;

	if (!access->token)
		return true;
	if (header && g_ascii_strncasecmp(header, BEARER, strlen(BEARER)) == 0)
		return is_token(access, header + strlen(BEARER));
	MHD_free(MHD_basic_auth_get_username_password(connection, &password));
	result = is_token(access, password);
	MHD_free(password);
	return result;
}
