/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Files that people edit. */
#ifndef XRELAY_LIB_TEXT_FILE_H
#define XRELAY_LIB_TEXT_FILE_H

#include <stddef.h>

#define TEXT_FILE_MAX (4 << 20)
#define TEXT_FILE_TOO_LARGE "is over 4 MiB: take out what is not needed"

/* What copying from a web page leaves, and no editor shows. */
#define NO_BREAK_SPACE "\xc2\xa0"
#define TEXT_HAS_NO_BREAK_SPACE "holds a no-break space (U+00A0): make it a plain one"

/* How many bytes at the start are UTF-8's byte order mark, which Windows editors add. */
size_t text_mark_length(const char *text, size_t length);

/* Cuts off the blanks at both ends. NULL if nothing is left. */
char *text_trimmed(char *text);

/*
 * Returns NULL, or what is wrong and how to mend it. On success @text is a
 * string without the mark, and the caller's to free().
 */
const char *text_file_read(const char *path, char **text);

#endif /* XRELAY_LIB_TEXT_FILE_H */
