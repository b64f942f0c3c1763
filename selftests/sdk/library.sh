#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# libxrelay as a game's build sees it. sdk.mk supplies built/, objects/ and source/.

# shellcheck source=selftests/lib/lib.sh
. "$(dirname "$0")/lib.sh"

strict=(-Wall -Wextra -Werror)

declared() {
	gcc -E -P built/xrelay.h | grep -oE '\brelay_[a-z_]+\(' | tr -d '(' | sort
}

# symbols NM-ARGUMENT...: their names, without versions.
symbols() {
	nm "$@" | awk 'NF > 1 && $(NF - 1) != "A" { sub(/@.*/, "", $NF); print $NF }' | sort -u
}

# dynamic TAG FILE
dynamic() {
	objdump -p "$2" | awk -v tag="$1" '$1 == tag { print $2 }' | sort | xargs
}

package() {
	PKG_CONFIG_PATH=built pkg-config --define-variable={libdir,includedir}="$PWD/built" "$@" xrelay
}

write_game() {
	cat >"$scratch/game.c" <<-'EOF'
		#include <xrelay.h>
		#include <xrelay.h>

		int main(void)
		{
			relay_RelayClient *client = relay_client_create("0.0.0.0:0");
			int error = relay_client_open_ticket(client, "none");

			relay_client_destroy(client);
			return error != RELAY_ERROR_TICKET;
		}
	EOF
}

test_soname() {
	says '^libxrelay\.so\.0$' dynamic SONAME built/libxrelay.so
}

test_both_libraries_export_the_header_and_no_more() {
	says relay_server_send_packet declared
	diff <(declared) <(symbols --dynamic --defined-only built/libxrelay.so)
	diff <(declared) <(symbols --extern-only --defined-only built/libxrelay.a)
}

test_it_needs_only_libsodium_and_libc() {
	says '^libc\.so\.6 libsodium\.so\.[0-9]+$' dynamic NEEDED built/libxrelay.so
}

test_the_core_does_no_io_and_reads_no_clock() {
	local memory='(__)?(mem(cmp|cpy|move|set)|str(len|ncmp)|snprintf)(_chk)?|[cm]alloc|free'
	local sodium='(sodium|crypto|randombytes)_.*'
	local compiler='_GLOBAL_OFFSET_TABLE_|__stack_chk_.*|__cpu_.*'

	cp objects/*.o "$scratch"
	rm "$scratch/socket.o"
	ld -r -o "$scratch/core" "$scratch"/*.o
	says sodium_init symbols --undefined-only "$scratch/core"
	diff /dev/null <(symbols --undefined-only "$scratch/core" | sed -E "/^($memory|$sodium|$compiler)\$/d")
}

test_the_header_is_c99_and_cxx11() {
	local compiler

	write_game
	for compiler in 'gcc -std=c99' 'g++ -std=c++11 -x c++' 'clang-19 -std=c99'; do
		$compiler -pedantic "${strict[@]}" -Ibuilt "$scratch/game.c" -Lbuilt -lxrelay -o "$scratch/game"
		LD_LIBRARY_PATH=built "$scratch/game"
	done
}

# shellcheck disable=SC2046 # several arguments
test_pkg_config() {
	write_game
	grep -qF "XRELAY_VERSION \"$(package --modversion)\"" source/xrelay_types.h
	gcc "$scratch/game.c" $(package --cflags --libs) -o "$scratch/game"
	says libxrelay dynamic NEEDED "$scratch/game"
	LD_LIBRARY_PATH=built "$scratch/game"
	gcc -static "$scratch/game.c" $(package --static --cflags --libs) -o "$scratch/game"
	"$scratch/game"
}

test_the_sources_compile_for_windows() {
	local file

	ln -s /usr/include/sodium{,.h} "$scratch"
	for file in source/*.c; do
		x86_64-w64-mingw32-gcc -O1 "${strict[@]}" -isystem "$scratch" -c "$file" -o "$scratch/object"
	done
}

run_tests
