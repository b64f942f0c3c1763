# SPDX-License-Identifier: GPL-2.0 OR MIT
project: str = "xrelay"
highlight_language: str = "none"
html_show_copyright: bool = False
