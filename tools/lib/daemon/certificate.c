// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <openssl/err.h>
#include <string.h>

#include "certificate.h"
#include "fatal.h"
#include "text_file.h"

static void name_hidden_fault(const char *path)
{
	char *text;

	if (text_file_read(path, &text))
		return;
	if (strchr(text, '\r') && !strchr(text, '\n'))
		warnx("%s ends its lines with CR alone: save it with LF or CRLF", path);
	if (strstr(text, NO_BREAK_SPACE))
		warnx("%s " TEXT_HAS_NO_BREAK_SPACE, path);
	free(text);
}

SSL_CTX *certificate_load(const SSL_METHOD *method, const char *chain, const char *key)
{
	SSL_CTX *context = allocated(SSL_CTX_new(method));
	unsigned long error;

	SSL_CTX_set_min_proto_version(context, method == DTLS_server_method() ? DTLS1_2_VERSION :
										TLS1_2_VERSION);
	SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
	SSL_CTX_set_default_passwd_cb_userdata(context, "");
	ERR_clear_error();
	if (SSL_CTX_use_certificate_chain_file(context, chain) &&
	    SSL_CTX_use_PrivateKey_file(context, key, SSL_FILETYPE_PEM) &&
	    SSL_CTX_check_private_key(context))
		return context;
	error = ERR_get_error();
	warnx("%s and %s: %s; they must be a readable PEM chain and its key, without a passphrase",
	      chain, key, ERR_reason_error_string(error) ?: strerror(ERR_GET_REASON(error)));
	name_hidden_fault(chain);
	name_hidden_fault(key);
	ERR_clear_error();
	SSL_CTX_free(context);
	return NULL;
}
