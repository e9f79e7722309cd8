# SPDX-License-Identifier: GPL-2.0-only
"""Builds and boots the test guests. docs/guests.md is the manual."""
