// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The folder of tickets: NAME.server admits a player for as long as it is there. With the
 * API key, one that is empty or has expired is filled, and NAME.ticket written for the player.
 *
 * It is polled, since inotify misses what happens behind links and loses a folder that is
 * replaced. A change counts at the second look, so that one half made dismisses nobody.
 * Only inotify can say that a file is complete, which spares a new player that wait.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <limits.h>
#include <search.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/environment.h"
#include "text_file.h"
#include "tunnel.h"

#define SERVER_SUFFIX ".server"
#define PLAYER_SUFFIX ".ticket"
#define MAX_NAME 128
#define ORDER_TIMEOUT_MS 10000
#define RETRY_SECONDS 2
#define LOOK_PERIOD_NS (500 * NSEC_PER_MSEC)

struct sighting {
	/* First, so that compare_names() serves. */
	char name[NAME_MAX + 1];
	struct stat status;
	/* How many in a row have found it so. */
	__u64 looks;
};

static const char *api_key;
static int arrivals;
/* Trees of what this look and the one before have found. */
static void *seen, *seen_before;
/* The names that tickets are on order for. */
static void *ordered;

static const char *path_of(const char *name, const char *suffix)
{
	static char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s%s", options.tickets, name, suffix);
	return path;
}

static bool has_file(const char *name)
{
	return !access(path_of(name, SERVER_SUFFIX), F_OK);
}

/* Whoever watches for it never sees half a ticket. */
static bool save(const char *name, const char *suffix, const char *ticket)
{
	char *draft = strdupa(path_of(".draft", "XXXXXX"));
	int fd = mkostemp(draft, O_CLOEXEC);
	bool saved = fd >= 0 && dprintf(fd, "%s\n", ticket) >= 0 &&
		     !rename(draft, path_of(name, suffix));

	if (!saved) {
		warn_rarely("cannot write %s: %m", path_of(name, suffix));
		unlink(draft);
	}
	if (fd >= 0)
		close(fd);
	return saved;
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(a, b);
}

static void send_order(evutil_socket_t unused, short what, void *name);

static void order_answered(const struct http_answer *answer, void *name)
{
	json_t *session = json_loadb((const char *)answer->body, answer->size, 0, NULL);
	const char *players, *servers;
	bool granted = !json_unpack(session, "{ss ss}", "client_ticket", &players, "server_ticket",
				    &servers);
	bool wanted = has_file(name), saved = false;

	if (wanted && granted) {
		server_admit(name, servers);
		saved = save(name, SERVER_SUFFIX, servers) && save(name, PLAYER_SUFFIX, players);
	} else if (wanted) {
		warn_rarely("no tickets for %s: %s", (char *)name,
			    answer->fault ?: "that is no backend's answer");
	}
	json_decref(session);
	if (saved)
		show("%s: give them %s", (char *)name, path_of(name, PLAYER_SUFFIX));
	if (wanted && !saved) {
		event_base_once(loop, -1, EV_TIMEOUT, send_order, name,
				&(struct timeval){ RETRY_SECONDS, 0 });
		return;
	}
	tdelete(name, &ordered, compare_names);
	free(name);
}

static void send_order(evutil_socket_t unused, short what, void *name)
{
	json_t *order = json_pack("{ss ss sb sI sI sI}", "server_address", options.address, "label",
				  name, "relays_only", options.relays_only, "kbps_up",
				  (json_int_t)options.kbps, "kbps_down", (json_int_t)options.kbps,
				  "lifetime_seconds", (json_int_t)options.hours * 3600);
	char *body = allocated(json_dumps(order, 0));

	http_post(&(struct http_post){ .url = options.backend,
				       .path = "/api/v1/sessions",
				       .type = "application/json",
				       .secret = api_key,
				       .body = body,
				       .size = strlen(body),
				       .timeout_ms = ORDER_TIMEOUT_MS,
				       .ipv4_only = true,
				       .done = order_answered,
				       .data = name });
	free(body);
	json_decref(order);
}

void ticket_folder_renew(const char *name)
{
	char *copy;

	if (!api_key || tfind(name, &ordered, compare_names))
		return;
	copy = allocated(strdup(name));
	allocated(tsearch(copy, &ordered, compare_names));
	send_order(-1, 0, copy);
}

/* It becomes a label, a file's name and a part of our output. */
static bool is_name(const char *name)
{
	json_t *text = json_string(name);
	bool valid = text && *name && *name != '.' && strlen(name) <= MAX_NAME;

	json_decref(text);
	for (; *name; name++)
		valid &= (unsigned char)*name >= ' ' && *name != '/';
	return valid;
}

static void read_file(const char *name)
{
	const char *fault;
	char *text;
	int result;

	fault = text_file_read(path_of(name, SERVER_SUFFIX), &text);
	if (fault)
		return warnx("%s: %s", path_of(name, SERVER_SUFFIX), fault);
	result = text[strspn(text, " \t\r\n")] ? server_admit(name, text) : RELAY_ERROR_SESSION;
	free(text);
	/* Writing over a ticket takes it away, as removing the file does. */
	if (result)
		server_dismiss(name);
	if (result == RELAY_ERROR_SESSION && api_key)
		ticket_folder_renew(name);
	else if (result)
		warnx("%s: %s", path_of(name, SERVER_SUFFIX),
		      result == RELAY_ERROR_SESSION ?
			      "it is empty or has expired: replace it, or set XRELAY_API_KEY" :
			      relay_error_text(result));
}

static bool is_unchanged(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino &&
	       !memcmp(&a->st_ctim, &b->st_ctim, sizeof(a->st_ctim));
}

/* Is @file a ticket's? If so, its name is copied to @name, which must be zeros. */
static bool name_in(const char *file, char *name)
{
	const char *suffix = strrchr(file, '.');

	if (!suffix || strcmp(suffix, SERVER_SUFFIX) != 0)
		return false;
	memcpy(name, file, suffix - file);
	return is_name(name);
}

static void note_file(const char *file)
{
	struct sighting now = { .looks = 1 }, **before;

	if (!name_in(file, now.name) || tfind(now.name, &seen, compare_names) ||
	    stat(path_of(now.name, SERVER_SUFFIX), &now.status))
		return;
	before = tfind(now.name, &seen_before, compare_names);
	if (before && is_unchanged(&now.status, &(*before)->status))
		now.looks += (*before)->looks;
	allocated(tsearch(memcpy(allocated(malloc(sizeof(now))), &now, sizeof(now)), &seen,
			  compare_names));
}

static bool was_seen(const char *name)
{
	return tfind(name, &seen, compare_names) || tfind(name, &seen_before, compare_names);
}

static void read_if_settled(const void *node, VISIT visit, int depth)
{
	const struct sighting *file = *(const struct sighting *const *)node;

	if ((visit == postorder || visit == leaf) && file->looks == 2)
		read_file(file->name);
}

static void look(void)
{
	DIR *folder = opendir(options.tickets);

	/* Players may have taken every descriptor, which says nothing of their tickets. */
	if (!folder && errno != ENOENT) {
		warn_rarely("%s: %m", options.tickets);
		return;
	}
	tdestroy(seen_before, free);
	seen_before = seen;
	seen = NULL;
	if (folder) {
		inotify_add_watch(arrivals, options.tickets, IN_CLOSE_WRITE | IN_MOVED_TO);
		for (const struct dirent *entry; (entry = readdir(folder));)
			note_file(entry->d_name);
		closedir(folder);
	}
	/* First, or a ticket that was renamed would go with its old name. */
	server_dismiss_unless(was_seen);
	twalk(seen, read_if_settled);
}

static void read_arrivals(void)
{
	_Alignas(struct inotify_event) char buffer[4096];
	ssize_t size = read(arrivals, buffer, sizeof(buffer));

	for (const char *next = buffer; next < buffer + size;) {
		const struct inotify_event *arrival = (const void *)next;
		char name[NAME_MAX + 1] = "";

		if (arrival->len && name_in(arrival->name, name) && !was_seen(name) &&
		    has_file(name))
			read_file(name);
		next += sizeof(*arrival) + arrival->len;
	}
}

static void invite(const char *name)
{
	int fd;

	if (!api_key)
		errx(EXIT_USAGE, "--invite needs the backend's XRELAY_API_KEY in the environment");
	if (!is_name(name))
		errx(EXIT_USAGE,
		     "--invite: a name has up to %d bytes of UTF-8, no / and no leading dot",
		     MAX_NAME);
	fd = open(path_of(name, SERVER_SUFFIX), O_RDONLY | O_CREAT | O_CLOEXEC, 0600);
	if (fd < 0)
		err(EXIT_FAILURE, "%s", path_of(name, SERVER_SUFFIX));
	close(fd);
}

void ticket_folder_start(void)
{
	static struct endpoint_text as_seen;
	struct endpoint listening;

	api_key = environment_secret("XRELAY_API_KEY");
	/* The backend fills in the address that it sees. */
	endpoint_parse(&listening, options.listen);
	as_seen = endpoint_format((struct endpoint){ 0, listening.port });
	options.address = options.address ?: as_seen.text;
	mkdir(options.tickets, 0700);
	for (const char **name = options.invitations; *name; name++)
		invite(*name);
	if (access(path_of("", ""), R_OK))
		err(EXIT_FAILURE, "--tickets: %s", options.tickets);
	arrivals = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	loop_on_readable(arrivals, read_arrivals);
	look();
	look();
	loop_every(LOOK_PERIOD_NS, look);
}
