/* The flags that say which cluster, or which files, a command looks at. */
#pragma once

#include "cli/command.h"

/* Starts zeroed. */
struct source_flags {
    char **files;
    char *kubeconfig, *context, *namespace;
    gboolean live; /* The files go on top of the cluster. */
    struct policy_flags policy;
};

void source_flags_clear(struct source_flags *flags);
typedef struct source_flags owned_source_flags;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(owned_source_flags, source_flags_clear)

/* For a command's list of GOptionEntry. */
GOptionEntry source_flag_files(struct source_flags *flags);
GOptionEntry source_flag_live(struct source_flags *flags);
GOptionEntry source_flag_kubeconfig(struct source_flags *flags);
GOptionEntry source_flag_context(struct source_flags *flags);
GOptionEntry source_flag_namespace(struct source_flags *flags);
