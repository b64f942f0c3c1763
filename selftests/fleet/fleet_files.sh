#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# xrelayctl fleet, and through it the reader of the relays file.

# shellcheck source=selftests/lib/lib.sh
. "$(dirname "$0")/lib.sh"

dir=$scratch/fleet
file=$dir/relays.json
# Alice's, from RFC 7748.
key=hSDwCYkwp1R0i33ctD73Wg2/Og0mOBr066SpjqqbTmo=
zero_key=AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=
backend=(backend_url=http://backend.example/ "backend_public_key=$key")
one='"name": "a", "address": "192.0.2.1:1"'

# fleet COMMAND ARGUMENT...
fleet() {
	xrelayctl fleet "$1" "$dir" "${@:2}"
}

init() {
	fleet init "${1:-http://backend.example:8080}" tokyo=203.0.113.1:40000 paris=203.0.113.2:40000 >/dev/null
}

# write_relays MEMBERS...: a relay for each argument, each on its own line from the second.
write_relays() {
	local relays

	relays=$(printf '{%s},\n' "$@")
	mkdir -p "$dir"
	printf '{"relays": [\n%s\n]}\n' "${relays%,}" >"$file"
}

# rejects PATTERN MEMBERS...
rejects() {
	write_relays "${@:2}"
	refuses "relays.json: $1" fleet list
}

# value FILE NAME: as a shell reads it.
value() {
	env -i sh -c "set -a; . $dir/$1; printenv $2"
}

snapshot() {
	find "$dir" -printf '%p %m %U\n' -type f -exec cksum {} + | sort
}

# changes_nothing PATTERN ARGUMENT...
changes_nothing() {
	local before

	before=$(snapshot)
	refuses "$1" fleet "${@:2}"
	diff - <(snapshot) <<<"$before"
}

# public_half FILE NAME: of a private key, by OpenSSL. The prefix is PKCS #8's for X25519.
public_half() {
	{ base64 -d <<<MC4CAQAwBQYDK2VuBCIEIA== && value "$@" | base64 -d; } |
		openssl pkey -inform DER -pubout -outform DER | tail -c 32 | base64
}

keys_agree() {
	local public

	public=$(public_half "relays/$1.env" RELAY_PRIVATE_KEY)
	[ "$(value "relays/$1.env" RELAY_PUBLIC_KEY)" = "$public" ]
	holds ".[] | select(.name == \"$1\") | .public_key == \"$public\"" fleet list
}

test_init_writes_a_whole_fleet() {
	local output public

	umask 077
	output=$(fleet init https://backend.example/a/b// tokyo=203.0.113.1:40000 internal_address=10.0.0.1 \
		network=vpc1 latitude=35.68 longitude=-0.5 price=255 token_key=b paris=203.0.113.2:40001 dest=off)
	[[ $output == *relays/NAME.env*xrelay-agent@DEV*certificate.pem*backend.env* ]]
	says '^700 644 600 600 $' eval "stat -c %a $dir{,/relays.json,/backend.env,/relays/tokyo.env} | tr '\n' ' '"
	holds 'map([.name, .internal_address, .network, .dest, .latitude, .longitude, .price, .token_key]) ==
		[["paris", null, null, false, 0, 0, 0, "A"], ["tokyo", "10.0.0.1:40000", "vpc1", true, 35.68, -0.5, 255, "B"]]' \
		fleet list
	keys_agree tokyo
	keys_agree paris
	public=$(public_half backend.env RELAY_BACKEND_PRIVATE_KEY)
	jq -e ".backend_public_key == \"$public\" and .backend_url == \"https://backend.example/a/b\"" "$file" >/dev/null
	diff - <(grep -vE '^RELAY_P[A-Z]*_KEY=' "$dir/relays/tokyo.env") <<-EOF
		RELAY_NAME=tokyo
		RELAY_PUBLIC_ADDRESS=203.0.113.1:40000
		RELAY_INTERNAL_ADDRESS=10.0.0.1:40000
		RELAY_BACKEND_PUBLIC_KEY=$public
		RELAY_BACKEND_URL=https://backend.example/a/b
		XRELAY_REQUIRE_SIGNATURE=1
	EOF
	diff - <(sed -E '/PRIVATE_KEY/d; s/=[0-9a-f]{64}$/=HEX/' "$dir/backend.env") <<-EOF
		RELAY_BACKEND_PUBLIC_KEY=$public
		RELAY_DATA_FILE=/etc/xrelay/relays.json
		HTTP_PORT=443
		XRELAY_HTTP_ADDRESS=::
		MAX_PACKET_LOSS=5
		XRELAY_API_KEY=HEX
		XRELAY_ADMIN_SECRET=HEX
		XRELAY_TLS_CERTIFICATE=/etc/xrelay/tls/certificate.pem
		XRELAY_TLS_KEY=/etc/xrelay/tls/key.pem
	EOF
	[ "$(value backend.env XRELAY_API_KEY)" != "$(value backend.env XRELAY_ADMIN_SECRET)" ]
	output+=$(fleet add rome 203.0.113.3:1 && fleet rekey paris && fleet list && cat "$file")
	exits 1 grep -Ff <(grep -rhE 'PRIVATE|API_KEY|SECRET' "$dir" | cut -d= -f2-) <<<"$output"
}

test_urls() {
	local url port address

	while read -r url port address; do
		init "$url"
		[ "$(value relays/tokyo.env RELAY_BACKEND_URL)" = "$url" ]
		[ "$(value backend.env HTTP_PORT) $(value backend.env XRELAY_HTTP_ADDRESS)" = "$port $address" ]
		exits 1 grep TLS "$dir/backend.env"
		rm -r "$dir"
	done <<-EOF
		http://LocalHost 80 127.0.0.1
		http://127.0.0.1:8080 8080 127.0.0.1
		http://127.0.0.2:1 1 127.0.0.2
		http://[::1]:81 81 ::1
		http://[2001:db8::1]/~a/%20 80 ::
		http://127.example:65535 65535 ::
	EOF
	for url in backend.example ftp://a http:// http://a:0 http://a:65536 http://a: 'http://[1]' 'http://a/b c' \
		"http://a/\$HOME" 'http://a/?b' 'http://a/#b' "http://a/'" $'http://a\nB=c' http://me:password@a; do
		refuses '^xrelayctl: URL: ' init "$url"
		[ ! -e "$dir" ]
	done
}

test_init_is_all_or_nothing() {
	local pattern arguments

	while read -r pattern arguments; do
		# shellcheck disable=SC2086 # several arguments
		refuses "$pattern" fleet init http://a $arguments
		[ ! -e "$dir" ]
	done <<-EOF
		usage
		NAME=ADDRESS:PORT tokyo
		named.like.a.field price=192.0.2.1:1
		not.ADDRESS:PORT a=192.0.2.1
		cannot.name.a.file .a=192.0.2.1:1
		cannot.name.a.file a/b=192.0.2.1:1
		cannot.name.a.file =192.0.2.1:1
		given.twice a=192.0.2.1:1 price=1 price=2
		same.name a=192.0.2.1:1 a=192.0.2.2:1
		same.address a=192.0.2.1:1 b=192.0.2.1:01
	EOF
	mkdir -m 755 "$dir"
	init
	[ "$(stat -c %a "$dir")" = 700 ]
	changes_nothing 'not empty' init http://a b=192.0.2.1:1
}

test_a_full_disk_loses_nothing() {
	mount -t tmpfs -o size=$((5 * $(getconf PAGESIZE))) tmpfs "$scratch"
	refuses 'No space' fleet init http://a {a=192.0.2.1,b=192.0.2.2,c=192.0.2.3,d=192.0.2.4}:1
	[ ! -e "$dir" ]
	init
	changes_nothing 'No space' add rome 203.0.113.3:1
	changes_nothing 'No space' rekey tokyo
	umount "$scratch"
}

test_add_and_remove() {
	init
	holds '.relays == 3 and (.next | map(.on)) == ["rome", "the backend"] and
		(.next[1].do | test("systemctl reload xrelay-backend"))' \
		fleet add rome 203.0.113.3:7 internal_address=10.0.0.3:8
	keys_agree rome
	[ "$(value relays/rome.env RELAY_BACKEND_URL)" = http://backend.example:8080 ]
	holds '.[1] | .dest and .internal_address == "10.0.0.3:8"' fleet list
	says 'disable --now' fleet remove paris
	says '^tokyo.rome$' jq -r '.relays[].name' "$file"
	says '^rome.env.tokyo.env$' ls "$dir/relays"
	exits 3 fleet remove paris
	exits 3 fleet rekey paris
	exits 3 xrelayctl fleet list "$scratch/none"
}

test_bad_additions_change_nothing() {
	local pattern field

	init
	changes_nothing 'same name' add tokyo 192.0.2.1:1
	changes_nothing 'same address' add rome 203.0.113.1:40000
	changes_nothing 'cannot name a file' add ../rome 192.0.2.1:1
	changes_nothing '1 to 62 bytes' add "$(printf %063d 0)" 192.0.2.1:1
	while read -r pattern field; do
		changes_nothing "$pattern" add rome 192.0.2.1:1 "$field"
	done <<-EOF
		not.a.number latitude=35,6
		-90.to.90 latitude=91
		up.to.255 price=256
		not.a.number datacenter_id=18446744073709551616
		one.of token_key=C
		needs.an.internal_address network=vpc
		UTF-8 network=$(printf '\xe9')
		IPv4 internal_address=host
		another.backend_url backend_url=http://other
		--help colour=red
	EOF
	echo precious >"$dir/relays/rome.env"
	changes_nothing 'may hold a key in use' add rome 192.0.2.1:1
}

test_rekey_keeps_the_operators_lines() {
	local env=$dir/relays/tokyo.env old

	init
	old=$(value relays/tokyo.env RELAY_PRIVATE_KEY)
	sed -i '1s/^/\xef\xbb\xbf# mine\n\n/; /SIGNATURE/d; s/^RELAY_PRIVATE/ export &/; s/$/\r/' "$env"
	printf RELAY_DEDICATED=1 >>"$env"
	chmod 644 "$env"
	says 'restart xrelay-agent@DEV' fleet rekey tokyo
	keys_agree tokyo
	exits 1 grep -F -e "$old" -e SIGNATURE "$env"
	says '^# mine..RELAY_NAME=tokyo.* export RELAY_PRIVATE_KEY=.*RELAY_DEDICATED=1$' cat "$env"
	[ "$(stat -c %a "$env")" = 640 ]
}

test_edits_keep_owner_mode_and_links() {
	init
	mv "$file" "$scratch/real"
	ln -s ../real "$file"
	chown 12:34 "$scratch/real"
	chmod 664 "$scratch/real"
	fleet remove paris >/dev/null
	[ -L "$file" ]
	[ "$(stat -c %u:%g:%a "$scratch/real")" = 12:34:664 ]
	exits 1 grep paris "$scratch/real"
}

test_needs_no_root() {
	local user=(setpriv --reuid 65534 --regid 65534 --clear-groups "$scratch/xrelayctl" fleet)

	cp xrelayctl "$scratch"
	chown 65534 "$scratch"
	says 'relays +1' "${user[@]}" init "$dir" http://a a=192.0.2.1:1
	says 'relays +1' "${user[@]}" rekey "$dir" a
}

test_a_relay_xdp_folder() {
	write_relays "$one, \"public_key\": \"$zero_key\"" '"name": "../b", "address": "192.0.2.2:1"' \
		'"name": "c", "address": "192.0.2.3:1"'
	changes_nothing 'add backend_url=' rekey a
	changes_nothing 'add backend_public_key=' rekey a "${backend[0]}"
	changes_nothing 'no usable key' rekey a "${backend[0]}" "backend_public_key=$zero_key"
	fleet rekey a "${backend[@]}" >/dev/null
	keys_agree a
	[ "$(value relays/a.env RELAY_BACKEND_URL)" = http://backend.example ]
	says 'only the new relay is dest' fleet add d 192.0.2.4:1
	changes_nothing 'rename the relay' rekey ../b
	touch "$dir/b.env"
	fleet remove ../b >/dev/null
	[ -e "$dir/b.env" ]
	sed -i 's|backend.example|&;id|' "$file"
	changes_nothing 'backend_url in relays.json' add e 192.0.2.5:1
}

test_numbers_and_unknown_members_survive() {
	local kept=('"datacenter_id": 18446744073709551615' '"latitude": 35.6' '"z": -1.50E+3'
		'"serial": 123456789012345678901234567890' '"note": "1 \"2\\"') member

	write_relays "$one$(printf ', %s' "${kept[@]}")"
	fleet add b 192.0.2.2:1 datacenter_id=9223372036854775809 "${backend[@]}" >/dev/null
	fleet rekey a >/dev/null
	holds 'map(.datacenter_id) == ["18446744073709551615", "9223372036854775809"]' fleet list
	for member in "${kept[@]}"; do
		grep -qF "$member," "$file"
	done
	says '^name address datacenter_id latitude z serial note public_key$' \
		jq -r '.relays[0] | keys_unsorted | join(" ")' "$file"
}

test_any_printable_name_in_bytewise_order() {
	write_relays '"name": "é 東京", "address": "192.0.2.1:1"' '"name": "a,\"<b>/", "address": "192.0.2.1:2"' \
		'"name": "Z", "address": "192.0.2.1:3", "dest": null, "public_key": null, "internal_address": null' \
		"\"name\": \"$(printf %062d 0)\", \"address\": \"192.0.2.1:4\""
	holds 'map(.name) == ["0" * 62, "Z", "a,\"<b>/", "é 東京"]' fleet list
}

test_bad_members() {
	local member values bad

	while read -r member values; do
		for bad in $values; do
			rejects "relay 'a': $member (must|has|holds|is zero)" "$one, \"$member\": $bad"
		done
	done <<-EOF
		internal_address 1 "" "10.0.0.1" "[::1]:1" "10.0.0.1:65536" "10.0.0.1:0" "0.0.0.0:1"
		network 1 "" "a\tb" "$(printf %063d 0)"
		public_key 1 "" "${key:4}" "$key$key" "$zero_key" "AQ${zero_key:2}" "4Ot6fDtBuK4WVuP68Z/EatoJjeucMrH9hmIFFl9JuAA="
		token_key 1 "" "C"
		latitude "1" true 90.01 -91 1e300
		longitude "1" {} 180.01 -181
		datacenter_id "1" -1 1.5 1e3 18446744073709551616
		price "1" -1 0.5 256
		dest 1 "true"
	EOF
	for bad in 1 '""' '"a\nb"' '"\u007f"' '"\u009b"' "\"$(printf %061d 0)é\""; do
		rejects 'relay 2: name (must|holds)' "$one" "\"name\": $bad"
	done
	for bad in 1 '"host:1"' '"192.0.2.1:0"' '"0.0.0.0:1"'; do
		rejects "relay 'a': address (must|has)" "\"name\": \"a\", \"address\": $bad"
	done
	rejects 'relay 1: name is missing' '"address": "192.0.2.1:1"'
	rejects "relay 'a': address is missing" '"name": "a", "address": null'
	rejects "relay 'a': dest is spelt another way" "$one, \"Dest\": true"
	rejects "relay 'a': network needs an internal_address" "$one, \"network\": \"n\""
}

test_duplicates() {
	local two='"name": "b", "address": "192.0.2.2:1"' inside='"internal_address": "10.0.0.1:1"'

	rejects 'line 3: duplicate object key.*keep one' "$one" "$two, \"name\": \"c\""
	rejects 'relays 1 .* and 2 .* same name' "$one" "${two/\"b\"/\"a\"}"
	rejects "relays 1 \('a'\) and 2 \('b'\) have the same address" "$one" "${two/2:/1:}"
	rejects '.* same internal_address' "$one, $inside, \"network\": \"n\"" "$two, $inside, \"network\": \"n\""
	write_relays "$one, $inside, \"network\": \"n\"" "$two, $inside, \"network\": \"m\""
	holds 'length == 2' fleet list
	write_relays "$one, $inside" "$two, $inside"
	holds 'length == 2' fleet list
}

test_bad_files() {
	local pattern text

	mkdir "$dir"
	refuses 'No such file' fleet list
	while read -r pattern text; do
		printf '%b' "$text" >"$file"
		refuses "relays.json: $pattern" fleet list
		changes_nothing "relays.json: $pattern" add a 192.0.2.1:1
		changes_nothing "relays.json: $pattern" remove a
	done <<-'EOF'
		line.1.*empty
		line.2.*cut.short {\n"relays": [
		line.2.*plain.JSON {\n"relays": [],}
		line.1.*plain.JSON {"relays": [01]}
		line.1.*UTF-8 {"relays": ["\xe9"]}
		line.1.*control.character {"relays": ["\\u0000"]}
		line.1.*smaller.number {"relays": [1e999]}
		has.no.list []
		has.no.list {"relays": {}}
		"Relays".would.be.ignored {"Relays": []}
		relay.1:.must.be.an.object {"relays": [1]}
	EOF
	iconv -t UTF-16 <<<'{"relays": []}' >"$file"
	refuses 'UTF-16.*save it as UTF-8' fleet list
	printf '%4194304s' '{"relays": []}' >"$file"
	holds '. == []' fleet list
	echo >>"$file"
	refuses 'over 4 MiB' fleet list
	printf '{"relays": [], "note": "%4194200s"}' '' >"$file"
	changes_nothing 'once changed, is over 4 MiB' add a 192.0.2.1:1 "${backend[@]}"
	rm "$file"
	mkfifo "$file"
	refuses 'not a regular file' timeout 10 xrelayctl fleet list "$dir"
}

test_files_as_people_save_them() {
	local clean form

	init
	clean=$(fleet list)
	cp "$file" "$scratch/clean"
	for form in '1s/^/\xef\xbb\xbf/' 's/$/\r/' 's/^/\n \n/' 's/  /\t/g' 's|/|\\/|g' ':a;N;s/\n/\r/;ba'; do
		sed "$form" "$scratch/clean" >"$file"
		[ "$(fleet list)" = "$clean" ]
		fleet add rome 192.0.2.1:1 >/dev/null
		fleet remove rome >/dev/null
		cmp "$file" "$scratch/clean"
	done
}

test_concurrent_adds() {
	local i

	init
	for i in {1..20}; do
		fleet add "r$i" "192.0.2.$i:1" >/dev/null &
		fleet add same "198.51.100.$i:1" &>/dev/null &
	done
	wait
	holds 'length == 23' fleet list
	keys_agree same
	[ "$(find "$dir" -type f | wc -l)" = 25 ]
}

test_a_thousand_relays() {
	local relays

	mapfile -t relays < <(seq 1001 | sed 's/.*/r&=192.0.2.1:&/')
	refuses '1001 relays are more' fleet init http://a "${relays[@]}"
	fleet init http://a "${relays[@]:1}" >/dev/null
	changes_nothing '1001 relays are more' add r1 192.0.2.1:1
	fleet rekey r1001 >/dev/null
	keys_agree r1001
	holds 'length == 1000 and map(.name) == (map(.name) | sort)' fleet list
}

run_tests
