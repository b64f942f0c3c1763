// SPDX-License-Identifier: GPL-2.0 OR MIT
/* What the backend asks of the relays file, and xrelayctl does not. */
#include <limits.h>
#include <sys/mman.h>

#include "fleet_file.h"
#include "harness.h"

FIXTURE(keyless)
{
	char path[PATH_MAX], fault[FLEET_FAULT_SIZE];
	int fd;
};

FIXTURE_SETUP(keyless)
{
	self->fd = memfd_create("relays.json", 0);
	ASSERT_LT(0,
		  dprintf(self->fd,
			  "{\"relays\": [{\"name\": \"a\", \"address\": \"192.0.2.1:040000\"}]}"));
	snprintf(self->path, sizeof(self->path), "/proc/self/fd/%d", self->fd);
}

FIXTURE_TEARDOWN(keyless)
{
	close(self->fd);
}

TEST_F(keyless, is_refused)
{
	EXPECT_EQ(NULL, fleet_file_read(self->path, false, self->fault));
	EXPECT_NE(NULL, strstr(self->fault, "relay 'a': public_key is missing"));
}

TEST_F(keyless, is_read_on_request)
{
	struct fleet *fleet = fleet_file_read(self->path, true, self->fault);

	ASSERT_NE(NULL, fleet);
	/* FNV-1a of "192.0.2.1:40000". */
	EXPECT_EQ(0x6aa44617e5f92596ULL, fleet->relays[0].id);
	free(fleet);
}

TEST_F(keyless, a_long_path_leaves_room_for_the_cause)
{
	memset(self->path, '/', sizeof(self->path) - 1);
	self->path[sizeof(self->path) - 1] = '\0';
	EXPECT_EQ(NULL, fleet_file_read(self->path, true, self->fault));
	EXPECT_NE(NULL, strstr(self->fault, "not a regular file"));
}

TEST_HARNESS_MAIN
