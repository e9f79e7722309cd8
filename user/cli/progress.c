// SPDX-License-Identifier: GPL-2.0-only
#include "cli/progress.h"

#define INTERVAL (200 * NS_PER_MS)

#define WIPE_LINE "\r\033[K"

struct progress progress_start(void)
{
	return (struct progress){ isatty(STDERR_FILENO) ? now_ns() + INTERVAL : UINT64_MAX };
}

void progress_update(struct progress *progress, uint64_t done, uint64_t total)
{
	static const char bar[] = "########################################";
	const int width = sizeof(bar) - 1;
	uint64_t now = now_ns();

	if (now < progress->next_draw)
		return;
	*progress = (struct progress){ now + INTERVAL, true };

	if (total) {
		int percent = (int)(100 * MIN(done, total) / total);

		fprintf(stderr, WIPE_LINE "[%-*.*s] %3d%%", width, percent * width / 100, bar,
			percent);
	} else {
		fprintf(stderr, WIPE_LINE "%.1f MB read", (double)done / 1e6);
	}
}

void progress_end(struct progress *progress)
{
	if (progress->drawn)
		fputs(WIPE_LINE, stderr);
	progress->drawn = false;
}
