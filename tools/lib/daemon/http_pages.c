// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The files that every daemon's page needs. */
#include "http_server.h"

HTTP_BUILT_IN(common_style, HTTP_STYLE, "tools/lib/daemon/web/common.css")
HTTP_BUILT_IN(module, HTTP_SCRIPT, "tools/lib/daemon/web/common.js")
HTTP_BUILT_IN(session_module, HTTP_SCRIPT, "tools/lib/daemon/web/session.js")
/* Without one, browsers ask for /favicon.ico, which lies outside a proxy's prefix. */
HTTP_BUILT_IN(icon, "image/svg+xml", "tools/lib/daemon/web/icon.svg")

const struct http_route http_page_routes[] = {
	{ EVHTTP_REQ_GET, HTTP_ANYONE, "/common.css", common_style },
	{ EVHTTP_REQ_GET, HTTP_ANYONE, "/common.js", module },
	{ EVHTTP_REQ_GET, HTTP_ANYONE, "/session.js", session_module },
	{ EVHTTP_REQ_GET, HTTP_ANYONE, "/icon.svg", icon },
	{}
};
