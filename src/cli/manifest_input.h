/* The objects that -f names, on top of the cluster's own if --live is given. */
#pragma once

#include "api/manifests.h"
#include "cli/source_flags.h"

struct manifest_input {
    struct manifests *manifests; /* Finished. Its problems have been reported. */
    int64_t now_ms;
    /* With --live, the set of pods and groups that came from files, keyed by name. NULL if there are none. */
    GHashTable *submitted;
};

/* *input starts zeroed, and is cleared by the caller. Borrows the config. */
bool manifest_input_read(struct manifest_input *input, const struct source_flags *flags, const struct config *config,
                         GError **error);
void manifest_input_clear(struct manifest_input *input);
typedef struct manifest_input owned_manifest_input;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(owned_manifest_input, manifest_input_clear)
