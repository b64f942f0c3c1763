// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <ctype.h>
#include <curl/curl.h>
#include <event2/buffer.h>
#include <jansson.h>
#include <string.h>
#include <unistd.h>

#include "environment.h"
#include "http_client.h"
#include "loop.h"

#define MAX_ANSWER (10 << 20)
#define MAX_CONNECTIONS 64L

struct transfer {
	struct http_post post;
	struct curl_slist *headers;
	struct evbuffer *body;
	char fault[CURL_ERROR_SIZE];
};

static CURLM *multi;
static struct event *timer;
static const char *authorities;

static size_t receive(char *bytes, size_t one, size_t size, void *body)
{
	return evbuffer_get_length(body) + size > MAX_ANSWER || evbuffer_add(body, bytes, size) ?
		       0 :
		       size;
}

static void explain_status(CURL *easy, struct transfer *transfer, const struct http_answer *answer)
{
	json_t *body = json_loadb((const char *)answer->body, answer->size, 0, NULL);
	const char *reason = json_string_value(json_object_get(body, "error"));
	struct curl_header *header;

	if (!curl_easy_header(easy, HTTP_REASON_HEADER, 0, CURLH_HEADER, -1, &header))
		reason = header->value;
	snprintf(transfer->fault, sizeof(transfer->fault), "status %ld%s%s", answer->status,
		 reason ? ": " : "", reason ?: "");
	json_decref(body);
	/* It goes to a log or a terminal. */
	for (char *letter = transfer->fault; *letter; letter++)
		if (!isprint((unsigned char)*letter))
			*letter = '?';
}

static void finish(CURL *easy, CURLcode result)
{
	struct http_answer answer = {};
	struct transfer *transfer;

	curl_easy_getinfo(easy, CURLINFO_PRIVATE, &transfer);
	answer.size = evbuffer_get_length(transfer->body);
	answer.body = answer.size ? evbuffer_pullup(transfer->body, -1) : (const __u8 *)"";
	if (result == CURLE_OK)
		curl_easy_getinfo(easy, CURLINFO_RESPONSE_CODE, &answer.status);
	if (result == CURLE_OK && answer.status / 100 != 2)
		explain_status(easy, transfer, &answer);
	if (answer.status / 100 != 2)
		answer.fault = *transfer->fault ? transfer->fault : curl_easy_strerror(result);
	curl_multi_remove_handle(multi, easy);
	curl_easy_cleanup(easy);
	transfer->post.done(&answer, transfer->post.data);
	curl_slist_free_all(transfer->headers);
	evbuffer_free(transfer->body);
	free(transfer);
}

static void act(evutil_socket_t fd, short what, void *unused)
{
	CURLMsg *message;
	int left;

	curl_multi_socket_action(multi, fd,
				 (what & EV_READ ? CURL_CSELECT_IN : 0) |
					 (what & EV_WRITE ? CURL_CSELECT_OUT : 0),
				 &left);
	while ((message = curl_multi_info_read(multi, &left)))
		finish(message->easy_handle, message->data.result);
}

static int watch(CURL *easy, curl_socket_t fd, int what, void *unused, void *old)
{
	struct event *event = NULL;

	if (old)
		event_free(old);
	if (what != CURL_POLL_REMOVE) {
		event = allocated(event_new(loop, fd,
					    EV_PERSIST | (what & CURL_POLL_IN ? EV_READ : 0) |
						    (what & CURL_POLL_OUT ? EV_WRITE : 0),
					    act, NULL));
		event_add(event, NULL);
	}
	curl_multi_assign(multi, fd, event);
	return 0;
}

static int set_timer(CURLM *unused, long delay_ms, void *data)
{
	if (delay_ms < 0)
		event_del(timer);
	else
		loop_schedule(timer, delay_ms * NSEC_PER_MSEC);
	return 0;
}

void http_client_start(const char *setting, const char *url)
{
	CURLU *parsed = allocated(curl_url());

	if (curl_url_set(parsed, CURLUPART_URL, url, 0) ||
	    (strncasecmp(url, "http://", strlen("http://")) != 0 &&
	     strncasecmp(url, "https://", strlen("https://")) != 0))
		errx(EXIT_FAILURE, "%s is no URL: write it as https://backend.example:8443",
		     setting);
	curl_url_cleanup(parsed);
	authorities = environment_text("XRELAY_CA_FILE");
	if (authorities && access(authorities, R_OK))
		err(EXIT_FAILURE, "XRELAY_CA_FILE: %s", authorities);
	multi = allocated(curl_multi_init());
	timer = allocated(evtimer_new(loop, act, NULL));
	curl_multi_setopt(multi, CURLMOPT_SOCKETFUNCTION, watch);
	curl_multi_setopt(multi, CURLMOPT_TIMERFUNCTION, set_timer);
	curl_multi_setopt(multi, CURLMOPT_MAXCONNECTS, MAX_CONNECTIONS);
	curl_multi_setopt(multi, CURLMOPT_MAX_TOTAL_CONNECTIONS, MAX_CONNECTIONS);
}

static void add_header(struct transfer *transfer, const char *start, const char *value)
{
	char *line = alloca(strlen(start) + strlen(value) + 1);

	stpcpy(stpcpy(line, start), value);
	transfer->headers = allocated(curl_slist_append(transfer->headers, line));
}

void http_post(const struct http_post *post)
{
	struct transfer *transfer = allocated(calloc(1, sizeof(*transfer)));
	char *url = alloca(strlen(post->url) + strlen(post->path) + 1);
	char *end = stpcpy(url, post->url);
	CURL *easy = allocated(curl_easy_init());

	stpcpy(end[-1] == '/' ? end - 1 : end, post->path);
	transfer->post = *post;
	transfer->body = allocated(evbuffer_new());
	add_header(transfer, "Content-Type: ", post->type);
	if (post->secret)
		add_header(transfer, "Authorization: Bearer ", post->secret);
	curl_easy_setopt(easy, CURLOPT_URL, url);
	curl_easy_setopt(easy, CURLOPT_HTTPHEADER, transfer->headers);
	curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE, (long)post->size);
	curl_easy_setopt(easy, CURLOPT_COPYPOSTFIELDS, post->body);
	curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, post->timeout_ms);
	curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, receive);
	curl_easy_setopt(easy, CURLOPT_WRITEDATA, transfer->body);
	curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, transfer->fault);
	curl_easy_setopt(easy, CURLOPT_PRIVATE, transfer);
	/* A name server that hangs must not hold up the loop when the time is over. */
	curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L);
	if (post->ipv4_only)
		curl_easy_setopt(easy, CURLOPT_IPRESOLVE, (long)CURL_IPRESOLVE_V4);
	if (authorities) {
		curl_easy_setopt(easy, CURLOPT_CAINFO, authorities);
		curl_easy_setopt(easy, CURLOPT_CAPATH, NULL);
	}
	curl_multi_add_handle(multi, easy);
}
