/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef XRELAY_LIB_DAEMON_CERTIFICATE_H
#define XRELAY_LIB_DAEMON_CERTIFICATE_H

#include <openssl/ssl.h>

/* A context that serves a PEM chain and its key; or NULL, once it has said why. */
struct ssl_ctx_st *certificate_load(const struct ssl_method_st *method, const char *chain,
				    const char *key);

#endif /* XRELAY_LIB_DAEMON_CERTIFICATE_H */
