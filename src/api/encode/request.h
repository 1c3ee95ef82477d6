/* A write or read, ready to be sent. It owns its path and body. */
#pragma once

#include <glib.h>

struct api_request {
    const char *method;       /* Static. */
    const char *content_type; /* Static; NULL without a body. */
    char *path, *body;
};

void api_request_clear(struct api_request *request);
typedef struct api_request owned_api_request;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(owned_api_request, api_request_clear)
