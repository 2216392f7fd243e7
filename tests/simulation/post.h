/*
 * An upload that costs its sender little, since one machine stands in for a fleet. libcurl's
 * OpenSSL takes 4 ms of CPU to set up and check a connection. The collector's work is the same.
 */
#pragma once

#include <glib.h>

/* To a collector on loopback, whose certificate is not checked. FALSE means to try again. */
gboolean post_batch(const char *url, const GString *body);
