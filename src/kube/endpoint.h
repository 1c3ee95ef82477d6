/* How libcurl is to reach and trust the API server: address, proxy and TLS. Private to client.c. */
#pragma once

#include "kube/credentials.h"

#include <curl/curl.h>

struct endpoint;

struct endpoint *endpoint_create(const struct kube_config *config); /* Borrows the config. */
void endpoint_destroy(struct endpoint *endpoint);                   /* Accepts NULL. */

/* Points the handle at `path`. The secrets must outlive the handle. */
void endpoint_prepare(const struct endpoint *endpoint, CURL *easy, const char *path, struct kube_secrets *secrets);
/* The header lines that every request carries. The caller frees the list. */
struct curl_slist *endpoint_headers(const struct endpoint *endpoint, const struct kube_secrets *secrets);
