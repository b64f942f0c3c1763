// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "fatal.h"
#include "text_file.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

size_t text_mark_length(const char *text, size_t length)
{
	size_t mark = strlen(BYTE_ORDER_MARK);

	return length >= mark && !memcmp(text, BYTE_ORDER_MARK, mark) ? mark : 0;
}

char *text_trimmed(char *text)
{
	char *end = text + strlen(text);

	while (end > text && isspace((unsigned char)end[-1]))
		*--end = '\0';
	while (isspace((unsigned char)*text))
		text++;
	return *text ? text : NULL;
}

static const char *read_text(FILE *file, char *buffer, char **text)
{
	struct stat status;
	size_t length;

	if (fstat(fileno(file), &status) || !S_ISREG(status.st_mode))
		return "is not a regular file: name one that is";
	length = fread(buffer, 1, TEXT_FILE_MAX + 1, file);
	if (ferror(file))
		return strerror(errno);
	if (length > TEXT_FILE_MAX)
		return TEXT_FILE_TOO_LARGE;
	if (memchr(buffer, 0, length))
		return "holds zero bytes, as UTF-16 does: save it as UTF-8";
	buffer[length] = '\0';
	*text = allocated(strdup(buffer + text_mark_length(buffer, length)));
	return NULL;
}

const char *text_file_read(const char *path, char **text)
{
	/* Otherwise opening a FIFO would wait for a writer. */
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	const char *fault;
	char *buffer;
	FILE *file;

	if (fd < 0)
		return strerror(errno);
	file = allocated(fdopen(fd, "r"));
	buffer = allocated(malloc(TEXT_FILE_MAX + 1));
	fault = read_text(file, buffer, text);
	free(buffer);
	fclose(file);
	return fault;
}
