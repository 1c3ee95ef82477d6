/* Hashing under a seed drawn at start-up, so that tenants cannot choose names that collide.
 * Hash order differs from run to run and must never decide anything. */
#pragma once

#include <glib.h>
#include <stdint.h>

uint64_t hash_bytes(const void *bytes, size_t length);
guint hash_string(gconstpointer text); /* For g_hash_table_new, in place of g_str_hash. */

/* Folds a value into a running digest, so that equal sequences, and in practice no others, give equal digests. */
uint64_t hash_fold(uint64_t digest, uint64_t value);
/* The same in every process and release, for what is stored or compared across restarts. */
uint64_t hash_stable(const char *text);
