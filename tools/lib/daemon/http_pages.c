// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The files that every daemon's page needs. */
#include "http_server.h"

HTTP_BUILT_IN(common_style, "tools/lib/daemon/web/common.css");
HTTP_BUILT_IN(common_module, "tools/lib/daemon/web/common.js");
HTTP_BUILT_IN(common_session_module, "tools/lib/daemon/web/session.js");
HTTP_BUILT_IN(common_icon, "tools/lib/daemon/web/icon.svg");

static int style(struct http_call *call)
{
	return http_file(call, HTTP_STYLE, common_style);
}

static int module(struct http_call *call)
{
	return http_file(call, HTTP_SCRIPT, common_module);
}

static int session_module(struct http_call *call)
{
	return http_file(call, HTTP_SCRIPT, common_session_module);
}

/* Without one, browsers ask for /favicon.ico, which lies outside a proxy's prefix. */
static int icon(struct http_call *call)
{
	return http_file(call, "image/svg+xml", common_icon);
}

const struct http_route http_page_routes[] = {
	{ EVHTTP_REQ_GET, HTTP_ANYONE, "/common.css", style },
	{ EVHTTP_REQ_GET, HTTP_ANYONE, "/common.js", module },
	{ EVHTTP_REQ_GET, HTTP_ANYONE, "/session.js", session_module },
	{ EVHTTP_REQ_GET, HTTP_ANYONE, "/icon.svg", icon },
	{}
};
