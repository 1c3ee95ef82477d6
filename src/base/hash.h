/* Hashing under a seed drawn at start-up, so that tenants cannot choose names that collide.
 * Hash order differs from run to run and must never decide anything. */
#pragma once

#include <glib.h>
#include <stdint.h>

uint64_t hash_bytes(const void *bytes, size_t length);
guint hash_string(gconstpointer text); /* For g_hash_table_new, in place of g_str_hash. */
