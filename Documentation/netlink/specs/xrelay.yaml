# SPDX-License-Identifier: GPL-2.0 OR MIT
name: xrelay
protocol: genetlink
uapi-header: xrelay_netlink.h

doc: |
  The xrelay module's cryptography and its key store. The module is one for the
  whole machine: every network namespace sees the same keys, and a change needs
  CAP_NET_ADMIN in the initial user namespace. No operation returns a key.

attribute-sets:
  -
    name: xrelay
    attributes:
      -
        name: version
        type: string
        doc: The module's release.
      -
        name: key-count
        type: u32
        doc: Keys in the store, which holds at most 256.
      -
        name: force-fallback
        type: u8
        doc: 1 if SIMD has been turned off through sysfs.
      -
        name: primitive
        type: string
        doc: sha256, xchacha20poly1305, header_tag or ping_token.
      -
        name: implementation
        type: string
        doc: sha-ni, or library for the kernel's own.
      -
        name: calls
        type: u64
      -
        name: failures
        type: u64
        doc: Calls with a wrong size, tag or authenticator, or an unknown key.
      -
        name: simd-fallbacks
        type: u64
        doc: Calls that found the FPU busy and used the library instead.
      -
        name: key-id
        type: u32
        checks:
          min: 1
      -
        name: key
        type: binary
        checks:
          exact-len: 32
      -
        name: fingerprint
        type: binary
        doc: The first 8 bytes of SHA-256 over "xrelay key fingerprint" and the key.
      -
        name: pad
        type: pad

operations:
  list:
    -
      name: info-get
      doc: Describe the module.
      attribute-set: xrelay
      do:
        reply:
          attributes: [ version, key-count, force-fallback ]
    -
      name: stats-get
      doc: Describe each primitive.
      attribute-set: xrelay
      dump:
        reply:
          attributes: [ primitive, implementation, calls, failures, simd-fallbacks ]
    -
      name: selftest
      doc: Check every implementation against known answers; EBADMSG if one is wrong.
      attribute-set: xrelay
      flags: [ admin-perm ]
      do: {}
    -
      name: key-get
      doc: Give the id and fingerprint of one key, or of all.
      attribute-set: xrelay
      do:
        request: &key-id
          attributes: [ key-id ]
        reply: &key-info
          attributes: [ key-id, fingerprint ]
      dump:
        reply: *key-info
    -
      name: key-add
      doc: Store a key under an id that is free.
      attribute-set: xrelay
      flags: [ admin-perm ]
      do:
        request: &key
          attributes: [ key-id, key ]
    -
      name: key-replace
      doc: Replace a key. Each packet is opened with the old one or the new.
      attribute-set: xrelay
      flags: [ admin-perm ]
      do:
        request: *key
    -
      name: key-del
      doc: Wipe a key.
      attribute-set: xrelay
      flags: [ admin-perm ]
      do:
        request: *key-id
    -
      name: key-add-ntf
      doc: A key was added.
      notify: key-get
      mcgrp: keys
    -
      name: key-replace-ntf
      doc: A key was replaced. The fingerprint is the new one's.
      notify: key-get
      mcgrp: keys
    -
      name: key-del-ntf
      doc: A key was deleted.
      notify: key-get
      mcgrp: keys

mcast-groups:
  list:
    -
      name: keys
