/* Reads the stored usage for one-shot commands. It blocks. */
#pragma once

#include "kube/blocking.h"
#include "model/usage.h"

/* Zeroed at first, but for the client, which is borrowed. It owns the rest. */
struct usage_reader {
    struct kube_client *client;
    char *namespace, *name;       /* Of the ConfigMap. */
    struct usage_record *present; /* What that holds, or NULL. */
    GPtrArray *warnings;          /* Of text: about records that are missing or cannot be read. */
};

void usage_reader_clear(struct usage_reader *reader);
typedef struct usage_reader owned_usage_reader;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(owned_usage_reader, usage_reader_clear)

/* Reads the present record. `where` is NAMESPACE or NAMESPACE/NAME; NULL tries the usual namespaces, and then with
 * `searches` all of them. It fails only if the server does not answer, or refuses. */
bool usage_reader_open(struct usage_reader *reader, const char *where, bool searches, GError **error);
/* The periods that overlap that time, from the present record and those of the months. The caller destroys it. */
struct usage_record *usage_reader_collect(struct usage_reader *reader, int64_t since_ms, int64_t until_ms,
                                          GError **error);
