/* Slow work that a server does in a child process, so that it keeps answering. The child has a copy of all memory as it
 * was at the start, and only its text comes back. A thread would not do: symbols and specs are shared without locks. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* One piece of work at a time, and the latest result for each of a few keys. */
struct background;

struct background *background_create(void);
void background_destroy(struct background *background); /* Ends the child. Accepts NULL. */
typedef struct background owned_background;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(owned_background, background_destroy)

struct background_result {
    int64_t version; /* Of the input that it was made from. */
    char *text;      /* NULL if the child failed. */
};

/* The latest result for the key, or NULL; borrowed until the main loop next runs. Unless that is of this version or the
 * child is busy, it also starts `work`, which must not use the main loop or any open file. */
const struct background_result *background_ask(struct background *background, const char *key, int64_t version,
                                               void (*work)(GString *out, const void *data), const void *data);
