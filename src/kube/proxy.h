/* Chooses the proxy for a server by kubectl's rules. libcurl's own differ in which variables count, in which of them
 * wins, and in what NO_PROXY can say. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* The URL for libcurl, or an empty string for no proxy. `proxy_url` is the kubeconfig's, and if that is NULL, the
 * environment decides. The caller frees the result. */
char *kube_proxy_for(GUri *server, const char *proxy_url);

bool kube_is_loopback(const char *host);
