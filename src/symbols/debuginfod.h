#pragma once

/* Fetches a debug file if $DEBUGINFOD_URLS names servers. Returns a descriptor, or -1. */
int pm_debuginfod_fetch(const char *build_id);
