/* Where the API server is and who we are to it: from kubeconfig files as kubectl reads them, or from inside a pod. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* PEM text given inline, or a file that is read again as it rotates. At most one is set. */
struct kube_pem {
    char *path, *data;
};

enum kube_interactive { KUBE_INTERACTIVE_NEVER, KUBE_INTERACTIVE_IF_AVAILABLE, KUBE_INTERACTIVE_ALWAYS };

struct kube_exec {
    char *api_version;
    GStrv arguments;   /* The command first. NULL if there is no plugin. */
    GStrv environment; /* Ours, with the plugin's additions. */
    char *cluster;     /* JSON for spec.cluster, if the plugin asks for it. */
    char *install_hint;
    enum kube_interactive interactive;
};

/* Strings that are not set are NULL. */
struct kube_config {
    char *server;    /* Without a trailing slash. */
    char *namespace; /* The context's or the pod's, or else "default". */
    bool in_cluster;
    char *tls_server_name, *proxy_url;
    bool insecure, compression_disabled;
    struct kube_pem authority, certificate, key;
    char *token, *token_path;
    char *username, *password;
    struct kube_exec exec;
    GPtrArray *headers; /* Whole header lines that ask for impersonation. */
};

/* Reads `path` if given; else the files of $KUBECONFIG, or ~/.kube/config; and if there are none, the pod's service
 * account. `context` may be NULL for the current one. Errors never quote a credential. */
struct kube_config *kube_config_load(const char *path, const char *context, GError **error);
void kube_config_destroy(struct kube_config *config); /* Accepts NULL. */
typedef struct kube_config owned_kube_config;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(owned_kube_config, kube_config_destroy)
