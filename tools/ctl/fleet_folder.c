// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Changes several files, or none. Each is first written in full under another
 * name, and what it replaces stays linked until the last one is in place.
 */
#include <dirent.h>
#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "fleet_ctl.h"

/* Two folders, the backend's two files, and one for each relay. */
#define MAX_CHANGES (4 + FLEET_MAX_RELAYS)

static struct change {
	const char *path;
	/* Where the new contents wait, and where the old ones do. Either may be NULL. */
	char *staged, *backup;
	bool applied;
} changes[MAX_CHANGES];
static size_t change_count;
static const char *folder;
static sigset_t usual_signals;

static void must_succeed(int result, const char *path)
{
	if (result < 0)
		fail(EXIT_FAILURE, "%s: %s", path, strerror(errno));
}

static void discard(const char *path)
{
	if (path)
		unlink(path);
}

static void undo(void)
{
	while (change_count) {
		const struct change *change = &changes[--change_count];

		discard(change->staged);
		if (!change->applied)
			discard(change->backup);
		else if (!change->backup)
			remove(change->path);
		else if (rename(change->backup, change->path))
			warn("%s is left in %s", change->path, change->backup);
	}
}

static struct change *begin_change(const char *path)
{
	sigset_t all;

	if (!change_count) {
		/* Ctrl-C waits, since it would leave the work half done. */
		sigfillset(&all);
		sigprocmask(SIG_BLOCK, &all, &usual_signals);
		atexit(undo);
	}
	changes[change_count].path = path;
	return &changes[change_count++];
}

void folder_lock(const char *path)
{
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0 && (errno == ENOENT || errno == ENOTDIR))
		fail(EXIT_NOT_FOUND, "%s is no folder: name the one that holds " RELAYS_FILE, path);
	must_succeed(fd, path);
	must_succeed(flock(fd, LOCK_EX), path);
	folder = path;
}

char *folder_path(const char *name)
{
	return FORMAT("%s%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/", name);
}

void folder_ensure(const char *path)
{
	if (!mkdir(path, 0700))
		begin_change(path)->applied = true;
	else if (errno != EEXIST)
		must(-errno, path);
}

void folder_create(const char *path)
{
	struct dirent **entries;
	int count;

	folder_ensure(path);
	folder_lock(path);
	count = scandir(path, &entries, NULL, NULL);
	must_succeed(count, path);
	/* "." and ".." */
	if (count > 2)
		fail(EXIT_FAILURE,
		     "%s is not empty, and may hold keys in use: name a new folder, or use 'xrelayctl fleet add'",
		     path);
	must_succeed(chmod(path, 0700), path);
}

static void stage(struct change *change, const char *text, const struct stat *like)
{
	char *staged = FORMAT("%s.XXXXXX", change->path);
	int fd = mkostemp(staged, O_CLOEXEC);

	must_succeed(fd, change->path);
	change->staged = staged;
	if (fchown(fd, like->st_uid, like->st_gid))
		fail(EXIT_FAILURE, "%s would lose its owner or group: run this as root",
		     change->path);
	must_succeed(fchmod(fd, like->st_mode), change->path);
	must_succeed(dprintf(fd, "%s", text), change->path);
	must_succeed(fsync(fd), change->path);
	must_succeed(close(fd), change->path);
}

void folder_add(const char *path, const char *text, mode_t mode)
{
	struct stat status;

	if (!lstat(path, &status))
		fail(EXIT_FAILURE, "%s exists, and may hold a key in use: move it away", path);
	stage(begin_change(path), text,
	      &(struct stat){ .st_uid = -1, .st_gid = -1, .st_mode = mode });
}

static void back_up(struct change *change)
{
	char *backup = FORMAT("%s.%08x", change->path, randombytes_random());

	must_succeed(link(change->path, backup), change->path);
	change->backup = backup;
}

void folder_replace(const char *path, const char *text, mode_t allowed)
{
	/* A symbolic link stays one, and the file behind it changes. */
	char *target = realpath(path, NULL);
	struct change *change;
	struct stat status;

	must_succeed(target ? stat(target, &status) : -1, path);
	status.st_mode &= allowed;
	change = begin_change(target);
	stage(change, text, &status);
	back_up(change);
}

void folder_remove(const char *path)
{
	back_up(begin_change(path));
}

static void sync_parent(const char *path)
{
	int fd = open(dirname(strdupa(path)), O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	/* A folder may let us write but not read. Its entries then reach the disk later. */
	if (fd < 0)
		return;
	must_succeed(fsync(fd), path);
	close(fd);
}

static void apply(struct change *change)
{
	if (change->applied)
		return;
	must_succeed(change->staged ? rename(change->staged, change->path) : unlink(change->path),
		     change->path);
	change->applied = true;
}

void folder_commit(void)
{
	for (size_t i = 0; i < change_count; i++)
		apply(&changes[i]);
	for (size_t i = 0; i < change_count; i++)
		sync_parent(changes[i].path);
	while (change_count)
		discard(changes[--change_count].backup);
	sigprocmask(SIG_SETMASK, &usual_signals, NULL);
}
