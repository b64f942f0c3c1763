# SPDX-License-Identifier: GPL-2.0 OR MIT
project: str = "xrelay"
highlight_language: str = "none"
html_show_copyright: bool = False
man_pages: list[tuple[str, str, str, list[str], int]] = [
    ("man/xrelay-loader.8", "xrelay-loader", "load, attach and upgrade the game relay", [], 8),
    ("man/xrelayctl.8", "xrelayctl", "configure and inspect the game relay", [], 8),
    ("man/xrelay-agent.8", "xrelay-agent", "keep a game relay in a fleet", [], 8),
    ("man/xrelay-backend.8", "xrelay-backend", "find routes for games through relays", [], 8),
    ("man/xrelay-rooms.8", "xrelay-rooms", "serve rooms to Edgegap and Promul clients", [], 8),
    ("man/xrelay-turn.8", "xrelay-turn", "serve STUN and TURN", [], 8),
    ("man/xrelay-tunnel.1", "xrelay-tunnel", "put any UDP game on the relays", [], 1),
    ("man/xrelay-relays.json.5", "xrelay-relays.json", "the relays of a fleet", [], 5),
    ("man/xrelay.conf.5", "xrelay.conf", "settings of the game relay's service", [], 5),
]
