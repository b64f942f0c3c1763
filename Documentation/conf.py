# SPDX-License-Identifier: GPL-2.0 OR MIT
project: str = "xrelay"
highlight_language: str = "none"
html_show_copyright: bool = False
man_pages: list[tuple[str, str, str, list[str], int]] = [
    ("man/xrelay-loader.8", "xrelay-loader", "load, attach and upgrade the game relay", [], 8),
    ("man/xrelayctl.8", "xrelayctl", "configure and inspect the game relay", [], 8),
    ("man/xrelay.conf.5", "xrelay.conf", "settings of the game relay's service", [], 5),
]
