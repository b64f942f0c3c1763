/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Carries reports to the backend with libcurl, and never holds up the game. */
#ifndef XRELAY_SDK_EXAMPLES_POST_H
#define XRELAY_SDK_EXAMPLES_POST_H

#include <curl/curl.h>
#include <stdio.h>
#include <string.h>
#include <xrelay.h>

struct post {
	CURLM *multi;
	CURL *easy;
	uint8_t update[RELAY_MAX_UPDATE];
	size_t size;
};

static inline size_t post_receive(char *bytes, size_t one, size_t size, void *data)
{
	struct post *post = (struct post *)data;

	if (size > sizeof(post->update) - post->size)
		return 0;
	memcpy(post->update + post->size, bytes, size);
	post->size += size;
	return size;
}

static inline void post_open(struct post *post, const char *backend)
{
	char url[512];

	snprintf(url, sizeof(url), "%s%s", backend, RELAY_UPDATE_PATH);
	post->multi = curl_multi_init();
	post->easy = curl_easy_init();
	curl_easy_setopt(post->easy, CURLOPT_URL, url);
	curl_easy_setopt(post->easy, CURLOPT_IPRESOLVE, (long)CURL_IPRESOLVE_V4);
	curl_easy_setopt(post->easy, CURLOPT_WRITEFUNCTION, post_receive);
	curl_easy_setopt(post->easy, CURLOPT_WRITEDATA, post);
}

/* Posts @report, unless @size is 0. Returns the size of the answer in @post, once one has come. */
static inline int post_exchange(struct post *post, const uint8_t *report, int size)
{
	int running;

	if (size > 0) {
		curl_multi_remove_handle(post->multi, post->easy);
		curl_easy_setopt(post->easy, CURLOPT_POSTFIELDSIZE, (long)size);
		curl_easy_setopt(post->easy, CURLOPT_COPYPOSTFIELDS, report);
		curl_multi_add_handle(post->multi, post->easy);
		post->size = 0;
	}
	curl_multi_perform(post->multi, &running);
	return curl_multi_info_read(post->multi, &running) ? (int)post->size : 0;
}

#endif /* XRELAY_SDK_EXAMPLES_POST_H */
